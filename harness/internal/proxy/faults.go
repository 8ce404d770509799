package proxy

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/rolldrill/rolldrill/harness/internal/fault"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// Faults are those that proxies play: failAPI, staleWatch and killAtWrite. They outlive any one proxy.
// The zero value has none, and a nil one never will.
type Faults struct {
	mu     sync.Mutex
	active []*activeFault
	// held is closed to let stale watches catch up. It is nil while none is waiting.
	held chan struct{}
	// catchingUp says that stale watches flow for now.
	catchingUp bool
}

type activeFault struct {
	trace.FaultSpec
	fired atomic.Bool
	// count is the number of requests that it has been about so far.
	count int
}

// Inject puts a fault in force.
func (f *Faults) Inject(spec trace.FaultSpec) fault.Injected {
	injected := &activeFault{FaultSpec: spec}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.active = append(f.active, injected)
	return fault.Injected{Lift: func() { f.lift(injected) }, Fired: injected.fired.Load}
}

func (f *Faults) lift(lifted *activeFault) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.active = slices.DeleteFunc(f.active, func(other *activeFault) bool { return other == lifted })
}

// fire asks each fault of a kind, under the lock, whether it is due. It returns the first that is, or nil.
func (f *Faults) fire(kind trace.FaultKind, due func(*activeFault) bool) *activeFault {
	if f == nil {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, active := range f.active {
		if active.Kind() == kind && due(active) {
			active.fired.Store(true)
			return active
		}
	}
	return nil
}

// countWrite reports whether a fault has the sender killed at the write that it has just made.
func (f *Faults) countWrite() bool {
	fired := f.fire(trace.FaultKillAtWrite, func(active *activeFault) bool {
		active.count++
		return active.count == active.KillAtWrite
	})
	return fired != nil
}

// countRequest returns the status with which a fault answers a request in the server's place, or 0.
func (f *Faults) countRequest(info *request.RequestInfo) int {
	fired := f.fire(trace.FaultFailAPI, func(active *activeFault) bool {
		if !isAbout(active.FailAPI, info) {
			return false
		}
		active.count++
		return active.count <= max(active.Times, 1)
	})
	if fired == nil {
		return 0
	}
	return cmp.Or(fired.Code, http.StatusInternalServerError)
}

// isAbout reports whether the value of a failAPI fault covers a request. With no verb, it covers the writes.
func isAbout(failAPI string, info *request.RequestInfo) bool {
	requested := path.Join(info.Resource, info.Subresource)
	verb, resource, hasVerb := strings.Cut(failAPI, " ")
	if hasVerb {
		return verb == info.Verb && resource == requested
	}
	return failAPI == requested && !isRead(info)
}

func writeRefusal(w http.ResponseWriter, info *request.RequestInfo, code int) {
	resource := schema.GroupResource{Group: info.APIGroup, Resource: info.Resource}
	status := apierrors.NewGenericServerResponse(code, info.Verb, resource, info.Name, "injected fault", 0, false).ErrStatus
	status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(status)
}

// holdBack waits, if a resource's watches are stale, until they may catch up.
func (f *Faults) holdBack(ctx context.Context, resource string) {
	var held chan struct{}
	fired := f.fire(trace.FaultStaleWatch, func(active *activeFault) bool {
		if active.StaleWatch != resource || f.catchingUp {
			return false
		}
		if f.held == nil {
			f.held = make(chan struct{})
		}
		held = f.held
		return true
	})
	if fired == nil {
		return
	}
	select {
	case <-held:
	case <-ctx.Done():
	}
}

// ReleaseWatches is to be called each time that the system has settled. If watches were held back, it lets
// them flow until the next call, and returns true.
func (f *Faults) ReleaseWatches() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.catchingUp = f.held != nil
	if f.catchingUp {
		close(f.held)
		f.held = nil
	}
	return f.catchingUp
}
