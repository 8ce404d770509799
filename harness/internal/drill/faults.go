package drill

import (
	"bytes"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rolldrill/rolldrill/harness/internal/proxy"

	"github.com/rolldrill/rolldrill/fakes/fepods"
	"github.com/rolldrill/rolldrill/fakes/kubelet"
	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// A fault is one that is in force.
type fault struct {
	trace.FaultSpec
	set   func(active bool)
	fired func() bool
}

// Inject puts a fault in force.
func Inject(spec trace.FaultSpec) Action {
	return func(ctx context.Context, d *Drill) error {
		if pod := spec.Unready + spec.Killed + spec.Held; pod != "" {
			var pods []string
			for _, o := range d.Journal.Live(func(o *trace.Object) bool { return o.Pod != nil }) {
				pods = append(pods, o.Namespace+"/"+o.Name)
			}
			if !slices.Contains(pods, pod) {
				return inconclusive{fmt.Errorf("the fault never fired: %s", input.Unknown("pod", pod, pods))}
			}
		}
		d.Journal.Add(trace.Event{Fault: &trace.Fault{FaultSpec: spec}})
		if namespace, name, killed := strings.Cut(spec.Killed, "/"); killed {
			return d.user.Delete(ctx, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: d.namespace(namespace), Name: name}}, client.GracePeriodSeconds(0))
		}
		f := d.newFault(spec)
		d.faults = append(d.faults, f)
		f.set(true)
		return nil
	}
}

func (d *Drill) newFault(spec trace.FaultSpec) fault {
	length := time.Duration(spec.Seconds) * time.Second
	switch {
	case spec.NeedsNodes():
		f := &kubelet.Fault{Pod: spec.Unready + spec.Held, Image: spec.NeverReady, Hold: length}
		return fault{spec, func(active bool) { d.kubelet.SetFault(f, active) }, f.Fired.Load}
	case spec.KillAtSQL > 0:
		left := int64(spec.KillAtSQL)
		return fault{spec, func(bool) { left = d.sqlKill.Swap(left) }, func() bool { return left <= 0 }}
	case spec.NeedsDatabase():
		f := &fepods.Fault{Hang: length}
		if pattern := spec.FailSQL + spec.HangSQL; pattern != "" {
			f.Statement = regexp.MustCompile("(?is)" + pattern)
		}
		return fault{spec, func(active bool) { d.fleet.SetFault(f, active); d.timers.unwatched = true }, f.Fired.Load}
	}
	f := &proxy.Fault{FaultSpec: spec}
	return fault{spec, func(active bool) { d.apiFaults.Set(f, active) }, f.Fired.Load}
}

// Heal lifts the faults that have this value, or all if it is "".
func Heal(value string) Action {
	return func(_ context.Context, d *Drill) error {
		d.lift(func(f fault) bool { return value == "" || value == f.Kinds()[0][1] })
		return nil
	}
}

// healAtEnd leaves an image broken if no workload asks for it any more: getting away from it is the operator's job.
func healAtEnd(_ context.Context, d *Drill) error {
	d.lift(func(f fault) bool {
		return f.NeverReady == "" || !f.fired() || d.Journal.Live(func(o *trace.Object) bool {
			return o.Workload != nil && o.Kind != "ReplicaSet" && bytes.Contains(o.Spec, []byte(strconv.Quote(f.NeverReady)))
		}) != nil
	})
	return nil
}

func (d *Drill) lift(due func(fault) bool) {
	d.faults = slices.DeleteFunc(d.faults, func(f fault) bool {
		if !due(f) {
			return false
		}
		d.Journal.Add(trace.Event{Fault: &trace.Fault{FaultSpec: f.FaultSpec, Lifted: true}})
		if f.set(false); !f.fired() {
			d.Journal.Add(trace.Event{Doubt: fmt.Sprintf("the fault never fired: %s", f.FaultSpec), DoubtKind: trace.DoubtUnfiredFault})
		}
		return true
	})
}
