package fepods

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rolldrill/rolldrill/fakes/internal/fesim"
)

// Site is one client's private network, in which the FEs listen.
type Site struct {
	ctx      context.Context
	by       string
	listen   func(context.Context, string) (net.Listener, error)
	ports    map[string]bool
	executed func()

	stop     context.CancelFunc
	running  sync.WaitGroup
	inFlight atomic.Int64
}

// Attach serves the FEs until Detach, and puts each statement down to by. It listens on every address
// of the network that listen belongs to, which must therefore be private. executed is called between each statement and its answer.
func (f *Fleet) Attach(ctx context.Context, by string, listen func(context.Context, string) (net.Listener, error), executed func()) *Site {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.site = &Site{by: by, listen: listen, executed: executed, ports: map[string]bool{}}
	f.site.ctx, f.site.stop = context.WithCancel(ctx)
	for _, p := range f.pods {
		if p.process != nil && p.process.Role == fesim.FE {
			f.listen(p.process.Port("query_port"), p.process.Port("http_port"))
		}
	}
	for _, service := range f.services {
		f.listenFor(service)
	}
	return f.site
}

// Expose serves each cluster's MySQL port on loopback until ctx ends, and returns the addresses by cluster.
func (f *Fleet) Expose(ctx context.Context) map[string]string {
	f.mu.Lock()
	defer f.mu.Unlock()
	addresses := map[string]string{}
	s := &Site{ctx: ctx, by: "the user", executed: func() {}}
	for name, db := range f.databases {
		if listener, err := net.Listen("tcp", "127.0.0.1:0"); err == nil {
			addresses[name] = listener.Addr().String()
			s.accept(listener, func(conn net.Conn) {
				f.serve(s, conn, db, func(p *pod) string { return p.process.Port("query_port") })
			})
		}
	}
	return addresses
}

func (s *Site) accept(listener net.Listener, serve func(net.Conn)) {
	context.AfterFunc(s.ctx, func() { _ = listener.Close() })
	s.running.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			s.running.Go(func() {
				defer conn.Close()
				defer context.AfterFunc(s.ctx, func() { _ = conn.Close() })()
				serve(conn)
			})
		}
	})
}

// Busy reports whether a statement is waiting for its answer.
func (s *Site) Busy() bool { return s.inFlight.Load() > 0 }

// Detach ends every connection of the site that is attached, if any.
func (f *Fleet) Detach() {
	f.mu.Lock()
	site := f.site
	f.site = nil
	f.mu.Unlock()
	if site != nil {
		site.stop()
		site.running.Wait()
	}
}

// listenFor opens the ports of a Service that lead to an FE.
func (f *Fleet) listenFor(service *corev1.Service) {
	if service == nil {
		return
	}
	for _, p := range f.pods {
		if p.process == nil || p.process.Role != fesim.FE || !selects(service, p) {
			continue
		}
		for _, port := range service.Spec.Ports {
			if target := targetPort(port, p); target == p.process.Port("query_port") || target == p.process.Port("http_port") {
				f.listen(strconv.Itoa(int(port.Port)))
			}
		}
	}
}

func (f *Fleet) listen(ports ...string) {
	for _, port := range ports {
		s := f.site
		if s == nil || s.ports[port] {
			continue
		}
		s.ports[port] = true
		listener, err := s.listen(s.ctx, ":"+port)
		if err != nil {
			f.reports.Doubt(fmt.Sprintf("the FE cannot be reached by %s: %v", s.by, err))
			continue
		}
		s.accept(listener, func(conn net.Conn) {
			if db, arrival := f.route(conn.LocalAddr().(*net.TCPAddr)); db != nil {
				f.serve(s, conn, db, arrival)
			}
		})
	}
}

// An endpoint is one process of an FE. A connection ends with it.
type endpoint struct {
	database *database
	process  *fesim.Process
	pod      types.NamespacedName
}

func (p *pod) endpoint() endpoint {
	return endpoint{p.database, p.process, client.ObjectKeyFromObject(p)}
}

// pick returns the last serving FE, by name, that matches. That is seldom the leader.
func (db *database) pick(match func(*pod) bool) (found *pod) {
	for _, p := range db.pods {
		if p.database == db && db.Serves(p.process) && match(p) && (found == nil || p.Name > found.Name) {
			found = p
		}
	}
	return found
}

// route finds the cluster behind an address, and says at which port of each of its pods a client would arrive.
func (f *Fleet) route(address *net.TCPAddr) (*database, func(*pod) string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	ip := address.IP.String()
	arrival := func(p *pod) string {
		if p.Status.PodIP != ip {
			return ""
		}
		return strconv.Itoa(address.Port)
	}
	for _, service := range f.services {
		i := slices.IndexFunc(service.Spec.Ports, func(p corev1.ServicePort) bool { return int(p.Port) == address.Port })
		if service.Spec.ClusterIP == ip && i >= 0 {
			arrival = func(p *pod) string {
				if !selects(service, p) {
					return ""
				}
				return targetPort(service.Spec.Ports[i], p)
			}
		}
	}
	for _, p := range f.pods {
		if p.process != nil && p.process.Role == fesim.FE && f.databases[p.database.name] == p.database && arrival(p) != "" {
			return p.database, arrival
		}
	}
	return nil, nil
}

func (f *Fleet) serve(s *Site, conn net.Conn, db *database, arrival func(*pod) string) {
	var at endpoint
	var web bool
	s.inFlight.Add(1)
	_ = f.atRevision(s.ctx, db, func(rev int64) {
		p := db.pick(func(p *pod) bool {
			return arrival(p) == p.process.Port("query_port") || arrival(p) == p.process.Port("http_port")
		})
		if p == nil || f.faulted("") != nil {
			f.reports.Statement(Statement{Database: db.name, By: s.by, Code: codeRefused, Message: "no FE answers at " + conn.LocalAddr().String(), Rev: rev})
		} else {
			at, web = p.endpoint(), arrival(p) == p.process.Port("http_port")
		}
	})
	s.inFlight.Add(-1)
	if at.process == nil {
		return
	}
	if web && f.forward != nil {
		f.forwardHTTP(s.ctx, at, conn)
		return
	} else if web {
		serveHTTP(conn, db.Handler(at.process))
		return
	}
	refusal := fesim.Session{Version: at.process.Handshake(), Password: db.Password(), Exec: func(statement string) (*fesim.Table, error) {
		s.inFlight.Add(1)
		defer s.inFlight.Add(-1)
		defer s.executed()
		f.hang(s.ctx, statement)
		return f.exec(s.ctx, s.by, at, statement, true)
	}}.Serve(conn)
	if refusal != nil {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.reports.Statement(Statement{Database: db.name, Pod: at.pod.Name, By: s.by, Code: int(refusal.Code), Message: refusal.Message})
	}
}

// serveHTTP answers one request, so that the next is routed anew.
func serveHTTP(conn net.Conn, handler http.Handler) {
	l := &lone{conn: conn, closed: make(chan struct{})}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	server.SetKeepAlivesEnabled(false)
	server.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateClosed {
			close(l.closed)
		}
	}
	_ = server.Serve(l)
}

// A lone listener has one connection to give.
type lone struct {
	conn   net.Conn
	given  bool
	closed chan struct{}
}

func (l *lone) Accept() (net.Conn, error) {
	if l.given {
		<-l.closed
		return nil, net.ErrClosed
	}
	l.given = true
	return l.conn, nil
}

func (l *lone) Close() error   { return nil }
func (l *lone) Addr() net.Addr { return l.conn.LocalAddr() }

func selects(service *corev1.Service, p *pod) bool {
	return service.Namespace == p.Namespace && len(service.Spec.Selector) > 0 &&
		labels.ValidatedSetSelector(service.Spec.Selector).Matches(labels.Set(p.Labels))
}

func targetPort(port corev1.ServicePort, p *pod) string {
	number := port.TargetPort.IntVal
	for _, c := range p.Spec.Containers {
		for _, named := range c.Ports {
			if named.Name != "" && named.Name == port.TargetPort.StrVal {
				number = named.ContainerPort
			}
		}
	}
	return strconv.Itoa(int(cmp.Or(number, port.Port)))
}
