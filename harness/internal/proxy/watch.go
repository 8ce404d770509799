package proxy

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"sync"

	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metainternalscheme "k8s.io/apimachinery/pkg/apis/meta/internalversion/scheme"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// serveWatch forwards a watch of a resource, over plain HTTP or over WebSocket.
func (s *Server) serveWatch(w http.ResponseWriter, r *http.Request, resource string) {
	opened := func() {}
	defer func() { opened() }()

	forward := *s.forward
	forward.ModifyResponse = func(reply *http.Response) error {
		if reply.StatusCode >= http.StatusMultipleChoices {
			return s.forward.ModifyResponse(reply)
		}
		// The connection stops counting when it is taken over for WebSocket, which is before the client has its answer.
		s.openingWatches.Add(1)
		opened = sync.OnceFunc(func() { s.openingWatches.Add(-1) })
		markStreaming(r)

		stream := &watchStream{
			ctx: r.Context(), server: s, resource: resource, opened: opened,
			parts: plainParts{reply.Body}, listing: streamsList(r),
		}
		socket, isSocket := reply.Body.(io.ReadWriteCloser)
		if reply.StatusCode == http.StatusSwitchingProtocols && isSocket {
			stream.parts = newFrameReader(socket)
			reply.Body = readWriteCloser{stream, socket, socket}
		} else {
			reply.Body = readWriteCloser{Reader: stream, Closer: reply.Body}
		}
		return nil
	}
	forward.ServeHTTP(headerFlusher{w}, r)
}

// streamsList reports whether a watch begins with the objects that exist, followed by a bookmark that marks their end.
func streamsList(r *http.Request) bool {
	var options metainternalversion.ListOptions
	err := metainternalscheme.ParameterCodec.DecodeParameters(r.URL.Query(), metav1.SchemeGroupVersion, &options)
	return err == nil && ptr.Deref(options.SendInitialEvents, false) && options.AllowWatchBookmarks
}

// A partReader reads the body of a watch. isEvent is false for bytes that only serve to keep up the connection.
type partReader interface {
	readPart(buffer []byte) (n int, isEvent bool, err error)
}

// plainParts reads a watch over plain HTTP, which holds nothing but events.
type plainParts struct{ body io.Reader }

func (p plainParts) readPart(buffer []byte) (int, bool, error) {
	n, err := p.body.Read(buffer)
	return n, n > 0, err
}

// A watchStream counts the events of a watch, and holds them back while a fault has the watch stale.
// Its reader has passed on the header, and all that it has read, by the time that it comes back for more.
type watchStream struct {
	ctx      context.Context
	server   *Server
	resource string
	parts    partReader
	// opened says that the client has had its answer. It may be called more than once.
	opened func()

	// listing says that the initial events of a streaming list are still coming. They are the answer
	// to a list, so the client awaits them, and they are never stale.
	listing bool
	// tail is the end of the list so far, since the mark of its end may be split between two parts.
	tail []byte
}

func (w *watchStream) Read(buffer []byte) (int, error) {
	if !w.listing {
		w.opened()
	}
	n, isEvent, err := w.parts.readPart(buffer)
	if isEvent {
		w.passEvent(buffer[:n])
	}
	if err != nil {
		w.opened()
	}
	return n, err
}

func (w *watchStream) passEvent(part []byte) {
	if w.listing {
		const mark = metav1.InitialEventsAnnotationKey
		w.tail = append(w.tail, part...)
		w.listing = !bytes.Contains(w.tail, []byte(mark))
		w.tail = bytes.Clone(w.tail[max(0, len(w.tail)-len(mark)):])
	} else {
		w.server.client.Faults.holdBack(w.ctx, w.resource)
		w.server.awaitThaw(w.ctx)
	}
	w.server.countPart()
}

// A readWriteCloser is the body of a reply. Only after a switch of protocols is it written to.
type readWriteCloser struct {
	io.Reader
	io.Writer
	io.Closer
}

// A headerFlusher sends the header of a reply at once.
type headerFlusher struct{ http.ResponseWriter }

func (w headerFlusher) WriteHeader(code int) {
	w.ResponseWriter.WriteHeader(code)
	if code == http.StatusOK {
		_ = http.NewResponseController(w.ResponseWriter).Flush()
	}
}

func (w headerFlusher) Unwrap() http.ResponseWriter { return w.ResponseWriter }
