// Package fe serves a simulated StarRocks FE on its own, for unit tests:
//
//	db, err := sql.Open("mysql", fe.Start(t, fe.Config{}).DSN)
//
// docs/starrocks.md lists what it knows.
package fe

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/Masterminds/semver/v3"

	"github.com/rolldrill/rolldrill/fakes/internal/fesim"
)

// Config describes the cluster. The zero value is one FE of version 3.3.11, on free loopback ports.
type Config struct {
	Version    string
	SharedData bool
	// Password is root's.
	Password string
	// Frontends, Backends and ComputeNodes count the members. Their hosts are fe-0, be-0, cn-0 and so on.
	// Clients talk to fe-0.
	Frontends, Backends, ComputeNodes int
	// Addr and HTTPAddr are where to listen.
	Addr, HTTPAddr string
}

// Server is a running simulator.
type Server struct {
	// Addr speaks MySQL, and DSN logs in there with go-sql-driver/mysql. URL is the root of the HTTP API.
	Addr, DSN, URL string

	cluster   fesim.Cluster
	processes map[string]*fesim.Process
	listener  net.Listener
	web       *http.Server

	mu         sync.Mutex
	conns      map[net.Conn]bool // nil once closed
	statements []string
}

// Start serves until the test ends.
func Start(t testing.TB, config Config) *Server {
	t.Helper()
	s, err := Listen(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

// Listen serves until Close.
func Listen(config Config) (*Server, error) {
	version, err := semver.NewVersion(cmp.Or(config.Version, "3.3.11"))
	if err != nil {
		return nil, fmt.Errorf("version %q: %w", config.Version, err)
	}
	listener, err := net.Listen("tcp", cmp.Or(config.Addr, "127.0.0.1:0"))
	if err != nil {
		return nil, err
	}
	webListener, err := net.Listen("tcp", cmp.Or(config.HTTPAddr, "127.0.0.1:0"))
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	s := &Server{
		Addr:      listener.Addr().String(),
		DSN:       fmt.Sprintf("root:%s@tcp(%s)/", config.Password, listener.Addr()),
		URL:       "http://" + webListener.Addr().String(),
		listener:  listener,
		processes: map[string]*fesim.Process{},
		conns:     map[net.Conn]bool{},
	}
	conf := map[string]string{"query_port": port(listener), "http_port": port(webListener)}
	if config.SharedData {
		conf["run_mode"] = "shared_data"
	}
	s.cluster.SeedPassword(config.Password)
	s.startMembers(fesim.FE, max(config.Frontends, 1), version, conf)
	s.startMembers(fesim.BE, config.Backends, version, conf)
	s.startMembers(fesim.CN, config.ComputeNodes, version, conf)
	s.web = &http.Server{Handler: s.cluster.Handler(s.processes["fe-0"]), ReadHeaderTimeout: time.Minute}
	go func() { _ = s.web.Serve(webListener) }()
	go s.accept()
	return s, nil
}

func port(listener net.Listener) string {
	_, number, _ := net.SplitHostPort(listener.Addr().String())
	return number
}

func (s *Server) startMembers(role string, count int, version *semver.Version, conf map[string]string) {
	for n := range count {
		p := &fesim.Process{Role: role, Host: fmt.Sprintf("%s-%d", role, n), Version: version, Conf: conf, Founder: n == 0}
		s.processes[p.Host] = p
		s.cluster.Start(p)
		s.cluster.SetUp(p, true)
	}
}

// SetAlive has a member stop answering, or answer again. It panics on a host that the Config did not make.
func (s *Server) SetAlive(host string, alive bool) {
	if s.processes[host] == nil {
		panic("fe: no member is called " + host)
	}
	s.cluster.SetUp(s.processes[host], alive)
}

// Statements returns every statement received so far, refused ones included.
func (s *Server) Statements() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.statements)
}

// Close ends every connection.
func (s *Server) Close() {
	_ = s.listener.Close()
	_ = s.web.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	for conn := range s.conns {
		_ = conn.Close()
	}
	s.conns = nil
}

func (s *Server) accept() {
	at := s.processes["fe-0"]
	for {
		conn, err := s.listener.Accept()
		if err != nil {
			return
		}
		s.mu.Lock()
		if s.conns == nil || !s.cluster.Serves(at) {
			_ = conn.Close()
		} else {
			s.conns[conn] = true
			go s.serve(conn, at)
		}
		s.mu.Unlock()
	}
}

func (s *Server) serve(conn net.Conn, at *fesim.Process) {
	session := fesim.Session{
		Version:  at.Handshake(),
		Password: s.cluster.Password(),
		Exec:     func(statement string) (*fesim.Table, error) { return s.exec(at, statement) },
	}
	_ = session.Serve(conn)
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.conns, conn)
}

func (s *Server) exec(at *fesim.Process, statement string) (*fesim.Table, error) {
	s.mu.Lock()
	s.statements = append(s.statements, strings.Clone(statement))
	s.mu.Unlock()
	table, err := s.cluster.Exec(at, statement)
	// The simulator has no clock, so a decommissioning finishes once a client has listed the BEs.
	if table != nil && table.Columns[0] == "BackendId" {
		s.cluster.Drain()
	}
	return table, err
}
