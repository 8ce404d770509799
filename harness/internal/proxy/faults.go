package proxy

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/rolldrill/rolldrill/harness/trace"
)

// Fault is one that the proxy plays: FailAPI, StaleWatch or KillAtWrite.
type Fault struct {
	trace.FaultSpec
	// Fired says that a client has met it.
	Fired atomic.Bool
	count int
}

// Faults outlive any one proxy. The zero value has none, and a nil one never will.
type Faults struct {
	mu     sync.Mutex
	active []*Fault
	// held is closed to let stale watches catch up. It is nil while none is waiting.
	held chan struct{}
	open bool
}

// Set injects or lifts a fault.
func (f *Faults) Set(fault *Fault, active bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.active = slices.DeleteFunc(f.active, func(other *Fault) bool { return other == fault }); active {
		f.active = append(f.active, fault)
	}
}

// fire calls meets on each fault, and returns the first for which it is true.
func (f *Faults) fire(meets func(*Fault) bool) *Fault {
	if f == nil {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	i := slices.IndexFunc(f.active, meets)
	if i < 0 {
		return nil
	}
	f.active[i].Fired.Store(true)
	return f.active[i]
}

// kills reports whether the write that has just been made is the last of its sender.
func (f *Faults) kills() bool {
	return f.fire(func(fault *Fault) bool {
		if fault.KillAtWrite > 0 {
			fault.count++
		}
		return fault.KillAtWrite > 0 && fault.count == fault.KillAtWrite
	}) != nil
}

// refuse answers a request in the server's place, if a fault is due.
func (f *Faults) refuse(w http.ResponseWriter, info *request.RequestInfo) (code int) {
	fault := f.fire(func(fault *Fault) bool {
		words := strings.Fields(fault.FailAPI)
		meets := len(words) > 0 && words[len(words)-1] == strings.TrimSuffix(info.Resource+"/"+info.Subresource, "/") &&
			(words[0] == info.Verb || len(words) == 1 && !slices.Contains([]string{"get", "list", "watch"}, info.Verb))
		if meets {
			fault.count++
		}
		return meets && fault.count <= max(fault.Times, 1)
	})
	if fault == nil {
		return 0
	}
	code = cmp.Or(fault.Code, http.StatusInternalServerError)
	status := apierrors.NewGenericServerResponse(code, info.Verb, schema.GroupResource{Group: info.APIGroup, Resource: info.Resource}, info.Name, "injected fault", 0, false).ErrStatus
	status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(status)
	return code
}

// holdBack waits, if a resource's watches are stale, until they may catch up.
func (f *Faults) holdBack(ctx context.Context, resource string) {
	var held chan struct{}
	f.fire(func(fault *Fault) bool {
		if fault.StaleWatch != resource || f.open {
			return false
		}
		if f.held == nil {
			f.held = make(chan struct{})
		}
		held = f.held
		return true
	})
	if held != nil {
		select {
		case <-held:
		case <-ctx.Done():
		}
	}
}

// CatchUp is for each time that the system has settled. If watches were held back, it lets them flow
// until the next call, and returns true.
func (f *Faults) CatchUp() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.open = f.held != nil; f.open {
		close(f.held)
		f.held = nil
	}
	return f.open
}
