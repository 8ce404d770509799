package proxy

import (
	"context"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"

	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"

	"github.com/rolldrill/rolldrill/harness/internal/inflight"
	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/internal/kube"
	"github.com/rolldrill/rolldrill/harness/internal/recorder"
	"github.com/rolldrill/rolldrill/harness/internal/sandbox"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// ServiceIP is the address of the "kubernetes" Service.
const ServiceIP = "127.1.0.1"

// uncounted are the resources of leader election and of protected metrics, whose requests never come to rest.
var uncounted = []string{"leases", "tokenreviews", "subjectaccessreviews"}

// An identity is the certificate with which a proxy serves, and the PEM chain that its clients must trust.
type identity struct {
	certificate tls.Certificate
	chain       []byte
}

// sharedIdentity serves every proxy of the process, because making one costs two RSA keys.
var sharedIdentity = sync.OnceValues(func() (identity, error) {
	chain, key, err := cert.GenerateSelfSignedCertKey(ServiceIP, []net.IP{net.IPv4(127, 0, 0, 1)},
		[]string{"kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc." + sandbox.ClusterDomain})
	if err != nil {
		return identity{}, err
	}
	certificate, err := tls.X509KeyPair(chain, key)
	return identity{certificate, chain}, err
})

// Authority returns the PEM certificates that a client must trust.
func Authority() ([]byte, error) {
	id, err := sharedIdentity()
	return id.chain, err
}

// Server is the API server as one operator sees it. The operator's own credentials pass through.
type Server struct {
	*Tap
	meter
	freezer
	retry       retryWait
	server      *http.Server
	connections *inflight.Listener
	forward     *httputil.ReverseProxy
	// target is the API server.
	target *url.URL
	// openingWatches counts the watches that the API server has accepted, and whose client still awaits the header or its list.
	openingWatches atomic.Int64
	// endRequests ends the WebSocket connections, which the server has let go of.
	endRequests context.CancelFunc
}

// Client says whom a proxy serves, and how.
type Client struct {
	// Name is how the trace knows the client.
	Name string
	// Role sets two things apart. An operator has its writes to a status damped. For a tool, every UID that
	// it is shown counts as touched, and its leader locks are recorded.
	Role trace.Role
	// Writable is closed once writes to custom resources may pass. Until then they are held.
	Writable <-chan struct{}
	// Faults may be nil.
	Faults *Faults
	// Kill is for the fault killAtWrite. It must not return before the client is dead.
	Kill func()
	// Containers may be nil.
	Containers Containers
}

// Serve serves on listener until Close.
func Serve(listener net.Listener, upstream *rest.Config, client Client, journal *recorder.Journal) (*Server, error) {
	id, err := sharedIdentity()
	if err != nil {
		return nil, err
	}
	target, _, err := rest.DefaultServerUrlFor(upstream)
	if err != nil {
		return nil, err
	}
	transport, err := upstreamTransport(upstream)
	if err != nil {
		return nil, err
	}
	tracked, err := inflight.Track(listener)
	if err != nil {
		return nil, err
	}
	silent := log.New(io.Discard, "", 0)
	s := &Server{Tap: NewTap(client, journal, transport), connections: tracked, target: target}
	s.forward = &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			// A write is seen through, and so recorded, even if its sender is killed.
			if r.In.Method != http.MethodGet {
				r.Out = r.Out.WithContext(context.WithoutCancel(r.Out.Context()))
			}
		},
		ModifyResponse: func(reply *http.Response) error {
			s.retry.observe(reply.Header)
			return nil
		},
		Transport: s.Tap, FlushInterval: -1, ErrorLog: silent,
	}
	var serving context.Context
	serving, s.endRequests = context.WithCancel(context.Background())
	s.server = &http.Server{
		Handler: s, BaseContext: func(net.Listener) context.Context { return serving },
		ErrorLog: silent, TLSConfig: &tls.Config{Certificates: []tls.Certificate{id.certificate}},
	}
	trackAnswers(s.server)
	go func() { _ = s.server.ServeTLS(tracked, "", "") }()
	return s, nil
}

// upstreamTransport returns the way to the API server. It adds no credentials to a client's requests.
func upstreamTransport(upstream *rest.Config) (http.RoundTripper, error) {
	anonymous := rest.AnonymousClientConfig(upstream)
	anonymous.WrapTransport = upstream.WrapTransport
	server, err := rest.TransportFor(anonymous)
	if err != nil {
		return nil, err
	}
	admin, err := rest.TransportFor(upstream)
	return configzTransport{server: server, admin: admin}, err
}

// InFlight reports whether the client awaits the answer to a request, other than one that the brake holds.
// A watch is in flight only until it is open and, if it streams a list, that list has been sent.
func (s *Server) InFlight() bool {
	return s.connections.Waiting() > s.holding() || s.openingWatches.Load() > 0 || s.awaitsPod()
}

// AwaitsRetry reports whether the API server has told the client to come back later, and has not yet had time to get ready.
func (s *Server) AwaitsRetry() bool { return s.retry.pending() }

// TimePassed says that the client's clock has jumped.
func (s *Server) TimePassed() {
	s.retry.timePassed()
	s.brake.TimePassed()
}

// ForgetRequests says that time is about to pass for the client. Each request counts as distinct once more.
func (s *Server) ForgetRequests() {
	s.meter.ForgetRequests()
	s.damper.timePassed()
}

// ForgiveAttempts ends the record of the client's requests that get no real answer.
func (s *Server) ForgiveAttempts() { s.attempts.close() }

// Close drops every connection.
func (s *Server) Close() {
	s.attempts.close()
	_ = s.server.Close()
	s.endRequests()
}

// ServeHTTP passes a request on, unless it is one that no container is there to answer.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	info, err := kube.ParseRequest(r)
	switch {
	case err != nil || slices.Contains(uncounted, info.Resource):
		if r.URL.Query().Has("watch") {
			markStreaming(r)
		}
		s.forward.ServeHTTP(w, r)
	case slices.Contains(intoContainers, info.Subresource) && !asksKubeletConfig(info):
		s.serveContainer(w, r, info)
	default:
		s.serveCounted(w, r, info)
	}
}

// serveCounted has a request show in Traffic, and plays the faults that it meets.
func (s *Server) serveCounted(w http.ResponseWriter, r *http.Request, info *request.RequestInfo) {
	s.admit(r, info)
	s.countPart()

	if r.Method != http.MethodGet && !s.awaitThaw(r.Context()) {
		return
	}
	custom := input.IsCustomGroup(info.APIGroup)
	if custom && r.Method != http.MethodGet {
		<-s.client.Writable
	}
	code := s.client.Faults.countRequest(info)
	if code != 0 {
		writeRefusal(w, info, code)
		s.journal.Add(trace.Event{Write: &trace.Write{
			By: s.client.Name, Verb: info.Verb, Resource: info.Resource, Subresource: info.Subresource,
			Namespace: info.Namespace, Name: info.Name, Code: code, Injected: true,
		}})
		return
	}

	if info.Verb == "watch" {
		s.serveWatch(w, r, info.Resource)
	} else {
		s.forward.ServeHTTP(w, r)
	}
}
