package proxy

import (
	"crypto/rand"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Relay lets a program on this machine reach the API server through a transport that has credentials of its own.
// It writes a kubeconfig, without whose token nothing is passed on.
func Relay(upstream *rest.Config, transport http.RoundTripper, kubeconfig string) (stop func(), err error) {
	id, err := sharedIdentity()
	if err != nil {
		return nil, err
	}
	target, _, err := rest.DefaultServerUrlFor(upstream)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	token := rand.Text()
	if err := WriteKubeconfig(kubeconfig, listener.Addr().String(), token, ""); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	silent := log.New(io.Discard, "", 0)
	forward := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.Out.Header.Del("Authorization")
		},
		Transport: transport, FlushInterval: -1, ErrorLog: silent,
	}
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+token)) == 0 {
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			forward.ServeHTTP(w, r)
		}),
		ErrorLog: silent, TLSConfig: &tls.Config{Certificates: []tls.Certificate{id.certificate}},
	}
	go func() { _ = server.ServeTLS(listener, "", "") }()
	return func() { _ = server.Close() }, nil
}

// WriteKubeconfig writes a file that leads to the proxy at an address.
func WriteKubeconfig(file, address, token, namespace string) error {
	authority, err := Authority()
	if err != nil {
		return err
	}
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"drill": {Server: "https://" + address, CertificateAuthorityData: authority}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"drill": {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{"drill": {Cluster: "drill", AuthInfo: "drill", Namespace: namespace}},
		CurrentContext: "drill",
	}, file)
}
