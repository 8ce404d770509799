package envtest

import (
	"context"
	"os"
	"path/filepath"
)

// A Snapshot holds, in memory, the objects and the credentials of a control plane at one moment.
type Snapshot struct {
	contents    contents
	credentials credentials
}

// Snapshot reads all that the control plane holds. It goes on running.
func (p *ControlPlane) Snapshot(ctx context.Context) (*Snapshot, error) {
	contents, err := store{p.env.Etcd.URL}.read(ctx, "/registry")
	if err != nil {
		return nil, err
	}
	credentials, err := p.readCredentials()
	return &Snapshot{contents, credentials}, err
}

// Start boots a control plane in which each object is as it was, down to its resourceVersion. The binaries must be
// the same as before. Any number may be started, also at once.
func (s *Snapshot) Start(ctx context.Context, binaries string) (*ControlPlane, error) {
	return start(ctx, binaries, origin{credentials: s.credentials, fill: func(to store) error { return to.replay(ctx, s.contents) }})
}

// credentials are part of a snapshot because objects hold them too, as kube-root-ca.crt does.
type credentials struct {
	admin soleAdmin
	// authority has signed the API server's certificate.
	authority []byte
	// files are the API server's certificates and keys, by name.
	files map[string][]byte
}

func (p *ControlPlane) readCredentials() (credentials, error) {
	c := credentials{admin: soleAdmin{p.Config.CertData, p.Config.KeyData}, authority: p.Config.CAData, files: map[string][]byte{}}
	dir := p.env.APIServer.CertDir
	entries, err := os.ReadDir(dir)
	if err != nil {
		return credentials{}, err
	}
	for _, entry := range entries {
		c.files[entry.Name()], err = os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			return credentials{}, err
		}
	}
	return c, nil
}

// writeFiles makes the API server's folder of certificates. envtest fills one that is left empty.
func (c credentials) writeFiles(dir string) error {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	for name, content := range c.files {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			return err
		}
	}
	return nil
}
