package proxy

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"

	"github.com/rolldrill/rolldrill/harness/internal/recorder"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// ServiceIP is the address of the "kubernetes" Service.
const ServiceIP = "127.1.0.1"

// intoContainers are the subresources that would need a real container to answer.
var intoContainers = []string{"exec", "attach", "portforward", "proxy", "log"}

// One certificate serves a process's every proxy: making it costs two RSA keys.
var identity = sync.OnceValues(func() (tls.Certificate, error) {
	chain, key, err := cert.GenerateSelfSignedCertKey(ServiceIP, []net.IP{net.IPv4(127, 0, 0, 1)},
		[]string{"kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc.cluster.local"})
	if err != nil {
		return tls.Certificate{}, err
	}
	authority = chain
	return tls.X509KeyPair(chain, key)
})

var authority []byte

// Authority returns the PEM certificates that a client must trust.
func Authority() ([]byte, error) {
	_, err := identity()
	return authority, err
}

// Server is the API server as one operator sees it. The operator's own credentials pass through.
type Server struct {
	*Tap
	server             *http.Server
	inFlight, activity atomic.Int64
}

// Client says whom a proxy serves, and how.
type Client struct {
	Name string
	// Watching, until it is closed, holds up writes to custom resources.
	Watching <-chan struct{}
	// Faults may be nil. Kill must not return before the client is dead.
	Faults *Faults
	Kill   func()
	// Tool has every UID that the client is shown count as touched, and its locks recorded.
	Tool bool
	// Operator has its status updates damped.
	Operator bool
}

// Serve serves on listener until Close.
func Serve(listener net.Listener, upstream *rest.Config, client Client, journal *recorder.Journal) (*Server, error) {
	certificate, err := identity()
	if err != nil {
		return nil, err
	}
	target, _, err := rest.DefaultServerUrlFor(upstream)
	if err != nil {
		return nil, err
	}
	anonymous := rest.AnonymousClientConfig(upstream)
	anonymous.WrapTransport = upstream.WrapTransport
	transport, err := rest.TransportFor(anonymous)
	if err != nil {
		return nil, err
	}
	silent := log.New(io.Discard, "", 0)
	s := &Server{Tap: NewTap(client, journal, transport)}
	forward := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			// A write is seen through, and so recorded, even if its sender is killed.
			if r.In.Method != http.MethodGet {
				r.Out = r.Out.WithContext(context.WithoutCancel(r.Out.Context()))
			}
		},
		Transport: s.Tap, FlushInterval: -1, ErrorLog: silent,
	}
	s.server = &http.Server{
		Handler:  s.count(forward),
		ErrorLog: silent, TLSConfig: &tls.Config{Certificates: []tls.Certificate{certificate}},
	}
	go func() { _ = s.server.ServeTLS(listener, "", "") }()
	return s, nil
}

// Activity returns the number of requests in flight, and a count that grows with every request and
// every piece of a watch. Leader election, which never rests, is left out.
func (s *Server) Activity() (inFlight, total int64) { return s.inFlight.Load(), s.activity.Load() }

// Close drops every connection.
func (s *Server) Close() { _ = s.server.Close() }

func (s *Server) count(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		info, err := requests.NewRequestInfo(r)
		switch {
		case err != nil, info.Resource == "leases", info.Resource == "tokenreviews", info.Resource == "subjectaccessreviews":
			next.ServeHTTP(w, r)
		case slices.Contains(intoContainers, info.Subresource):
			s.journal.Add(trace.Event{Doubt: fmt.Sprintf("%s used %s/%s, which is not passed on to any container", s.client.Name, info.Resource, info.Subresource)})
			http.Error(w, "rolldrill reaches into no container", http.StatusNotImplemented)
		default:
			s.inFlight.Add(1)
			landed := sync.OnceFunc(func() { s.inFlight.Add(-1) })
			defer landed()
			if custom := strings.Contains(info.APIGroup, ".") && !strings.HasSuffix(info.APIGroup, ".k8s.io"); custom && r.Method != http.MethodGet {
				<-s.client.Watching
			}
			if code := s.client.Faults.refuse(w, info); code != 0 {
				s.journal.Add(trace.Event{Write: &trace.Write{
					By: s.client.Name, Verb: info.Verb, Resource: info.Resource, Subresource: info.Subresource, Namespace: info.Namespace, Name: info.Name,
					Code: code, Injected: true,
				}})
				return
			}
			// A client cannot start without its first list, which may come as the start of a watch.
			listing := r.URL.Query().Get("sendInitialEvents") == "true"
			hold := func(part []byte) {
				if info.Verb == "watch" && !listing {
					s.client.Faults.holdBack(r.Context(), info.Resource)
				}
				listing = listing && !bytes.Contains(part, []byte(metav1.InitialEventsAnnotationKey))
			}
			next.ServeHTTP(&meter{w, hold, func() {
				// A watch is in flight until it is open.
				if s.activity.Add(1); info.Verb == "watch" {
					landed()
				}
			}}, r)
		}
	})
}

// A meter calls hold before each part of a reply, and tick after it.
type meter struct {
	http.ResponseWriter
	hold func([]byte)
	tick func()
}

func (m *meter) WriteHeader(code int) {
	m.ResponseWriter.WriteHeader(code)
	m.tick()
}

func (m *meter) Write(p []byte) (int, error) {
	m.hold(p)
	defer m.tick()
	return m.ResponseWriter.Write(p)
}

func (m *meter) Unwrap() http.ResponseWriter { return m.ResponseWriter }
