package proxy

import (
	"context"
	"sync/atomic"
)

// A freezer holds back a client's writes and the events of its watches. The zero value holds nothing, and is ready for concurrent use.
type freezer struct {
	// thawed is nil, or is closed when the client may go on.
	thawed atomic.Pointer[chan struct{}]
}

// Freeze keeps the client from seeing changes and from making any, until thaw is called or the server is closed.
// It can still read by name, and so serve a webhook.
func (f *freezer) Freeze() (thaw func()) {
	thawed := make(chan struct{})
	f.thawed.Store(&thawed)
	return func() { close(thawed) }
}

// awaitThaw reports whether a request may go on. It may not if it has ended meanwhile.
func (f *freezer) awaitThaw(ctx context.Context) bool {
	thawed := f.thawed.Load()
	if thawed == nil {
		return true
	}
	select {
	case <-*thawed:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
