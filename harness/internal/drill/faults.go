package drill

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/rolldrill/rolldrill/fakes/fepods"
	"github.com/rolldrill/rolldrill/fakes/kubelet"
	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// A fault is one that is in force.
type fault struct {
	trace.Fault
	set   func(active bool)
	fired func() bool
}

// value is how a heal step names the fault.
func (f fault) value() string { return f.Unready + f.NeverReady + f.Unreachable + f.FailSQL }

// Inject puts a fault in force.
func Inject(spec trace.Fault) Action {
	return func(_ context.Context, d *Drill) (err error) {
		f := fault{Fault: spec}
		if spec.Unready+spec.NeverReady != "" {
			err = d.nodeFault(&f)
		} else {
			err = d.databaseFault(&f)
		}
		if err != nil {
			return inconclusive{fmt.Errorf("the fault never fired: %w", err)}
		}
		d.Journal.Add(trace.Event{Fault: &spec})
		d.faults = append(d.faults, f)
		f.set(true)
		return nil
	}
}

func (d *Drill) nodeFault(f *fault) error {
	var pods []string
	for _, o := range d.Journal.Live(func(o *trace.Object) bool { return o.Pod != nil }) {
		pods = append(pods, o.Namespace+"/"+o.Name)
	}
	if f.Unready != "" && !slices.Contains(pods, f.Unready) {
		return errors.New(input.Unknown("pod", f.Unready, pods))
	}
	held := &kubelet.Fault{Pod: f.Unready, Image: f.NeverReady}
	f.set, f.fired = func(active bool) { d.kubelet.SetFault(held, active) }, held.Fired.Load
	return nil
}

func (d *Drill) databaseFault(f *fault) (err error) {
	held := &fepods.Fault{}
	if f.FailSQL != "" {
		held.Statement, err = regexp.Compile("(?is)" + f.FailSQL)
	}
	f.fired = held.Fired.Load
	f.set = func(active bool) {
		d.fleet.SetFault(held, active)
		d.timers.unwatched = true
	}
	return err
}

// Heal lifts the faults that have this value, or all if it is "".
func Heal(value string) Action {
	return func(_ context.Context, d *Drill) error {
		d.faults = slices.DeleteFunc(d.faults, func(f fault) bool {
			if value != "" && value != f.value() {
				return false
			}
			f.Lifted = true
			d.Journal.Add(trace.Event{Fault: &f.Fault})
			if f.set(false); !f.fired() {
				d.doubt(fmt.Sprintf("the fault on %s never fired", f.value()))
			}
			return true
		})
		return nil
	}
}
