package proxy

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"
)

// connections is a listener that knows on how many of its connections a client awaits an answer.
//
// A count kept by the handlers would miss a request in the kernel or in the TLS layer, and a reply that has yet to be
// flushed. On a loaded machine that can last for any length of time. So each stage takes over a request before the one
// before it lets go. This needs HTTP/1.1, in which a connection has one request at a time.
type connections struct {
	*net.TCPListener
	// file is a copy of the listener's socket, which can be waited on without accepting.
	file    *os.File
	backlog inlet

	mu   sync.Mutex
	open map[*connection]bool
}

// A connection is owed an answer from when its request has been read until the reply has been sent, or has turned into a stream.
type connection struct {
	net.Conn
	input inlet
	owed  atomic.Bool
}

// connectionKey is that of a request's connection in its context.
type connectionKey struct{}

func trackConnections(listener net.Listener) (*connections, error) {
	tcp, ok := listener.(*net.TCPListener)
	if !ok {
		return nil, errors.New("a proxy serves only TCP")
	}
	file, err := tcp.File()
	if err != nil {
		return nil, err
	}
	socket, err := file.SyscallConn()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &connections{TCPListener: tcp, file: file, backlog: inlet{socket: socket}, open: map[*connection]bool{}}, nil
}

// configure prepares a server that is to serve TLS on this listener.
func (l *connections) configure(server *http.Server) {
	server.Protocols = new(http.Protocols)
	server.Protocols.SetHTTP1(true)
	server.ConnState = l.setState
	server.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		return context.WithValue(ctx, connectionKey{}, below(conn))
	}
}

// below returns the connection under one that the server has wrapped in TLS.
func below(conn net.Conn) *connection { return conn.(*tls.Conn).NetConn().(*connection) }

func (l *connections) Accept() (net.Conn, error) {
	if err := l.backlog.await(); err != nil {
		return nil, err
	}
	conn, err := l.AcceptTCP()
	if err != nil {
		return nil, err
	}
	socket, err := conn.SyscallConn()
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	c := &connection{Conn: conn, input: inlet{socket: socket}}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.open[c] = true
	return c, nil
}

func (l *connections) Close() error { return errors.Join(l.file.Close(), l.TCPListener.Close()) }

func (l *connections) setState(conn net.Conn, state http.ConnState) {
	c := below(conn)
	c.owed.Store(state == http.StateActive)
	if state == http.StateClosed || state == http.StateHijacked {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.open, c)
	}
}

// waiting counts the clients that await an answer. It looks at the stages in the order in which a request passes them.
func (l *connections) waiting() int {
	count := 0
	if l.backlog.isBusy() {
		count++
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for c := range l.open {
		if c.input.isBusy() || c.owed.Load() {
			count++
		}
	}
	return count
}

func (c *connection) Read(buffer []byte) (int, error) {
	if err := c.input.await(); err != nil {
		return 0, err
	}
	return c.Conn.Read(buffer)
}

// markStreaming says that a request has had its answer, though its reply goes on.
func markStreaming(r *http.Request) {
	if c, ok := r.Context().Value(connectionKey{}).(*connection); ok {
		c.owed.Store(false)
	}
}

// An inlet is a socket whose reader has dealt with all that it took by the time that it comes back for more.
type inlet struct {
	socket syscall.RawConn
	taken  atomic.Bool
}

// await returns when there is something to take. The reader calls it each time before it does.
func (i *inlet) await() error {
	i.taken.Store(false)
	if err := i.socket.Read(isReadable); err != nil {
		return err
	}
	i.taken.Store(true)
	return nil
}

// isBusy reports whether anything has arrived that the reader has not dealt with.
func (i *inlet) isBusy() bool {
	readable := false
	// Nothing waits in a socket that has been closed.
	_ = i.socket.Control(func(fd uintptr) { readable = isReadable(fd) })
	return readable || i.taken.Load()
}

func isReadable(fd uintptr) bool {
	for {
		ready, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
		if !errors.Is(err, unix.EINTR) {
			return ready != 0
		}
	}
}
