package envtest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"os"
	"path/filepath"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// soleAdmin is an envtest.Authn with one user, whose certificate is itself the authority that the API server trusts.
// The server checks the signature of any other certificate at each request, which is a twentieth of its work.
type soleAdmin struct{ certificate, key []byte }

// Configure makes the user's certificate, unless it has one.
func (a *soleAdmin) Configure(dir string, args *envtest.Arguments) error {
	if a.certificate == nil {
		if err := a.generate(); err != nil {
			return err
		}
	}
	file := filepath.Join(dir, "admin.crt")
	args.Set("client-ca-file", file)
	return os.WriteFile(file, a.certificate, 0o600)
}

func (a *soleAdmin) generate() error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	certificate, err := cert.NewSelfSignedCACert(cert.Config{CommonName: "admin", Organization: []string{"system:masters"}}, key)
	if err != nil {
		return err
	}
	a.certificate, err = cert.EncodeCertificates(certificate)
	if err != nil {
		return err
	}
	a.key, err = keyutil.MarshalPrivateKeyToPEM(key)
	return err
}

// AddUser returns the administrator, whichever user is asked for.
func (a *soleAdmin) AddUser(_ envtest.User, base *rest.Config) (*rest.Config, error) {
	config := rest.CopyConfig(base)
	config.CertData, config.KeyData = a.certificate, a.key
	return config, nil
}

func (*soleAdmin) Start() error { return nil }
func (*soleAdmin) Stop() error  { return nil }
