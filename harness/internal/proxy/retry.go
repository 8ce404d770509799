package proxy

import (
	"net/http"
	"sync"
	"time"
)

// serverRetry outlasts the second after which the API server tries again to fill a cache.
const serverRetry = 1200 * time.Millisecond

// A retryWait is the real time that the API server is given once it has told a client to come back later. It says
// so while it cannot fill the cache of a kind, and no jump of the client's clock brings its next try closer.
//
// The server may never be ready, so there is only one wait between two jumps. The zero value is ready for concurrent use.
type retryWait struct {
	mu  sync.Mutex
	end time.Time
	// used says that a wait has begun since the last jump.
	used bool
}

// observe takes the header of each reply that the API server sends.
func (w *retryWait) observe(header http.Header) {
	if header.Get("Retry-After") == "" {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.used {
		w.used = true
		w.end = time.Now().Add(serverRetry)
	}
}

func (w *retryWait) timePassed() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.used = false
}

func (w *retryWait) pending() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return time.Now().Before(w.end)
}
