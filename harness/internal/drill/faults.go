package drill

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rolldrill/rolldrill/harness/internal/fault"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// Inject plays a fault.
func Inject(spec trace.FaultSpec) Action {
	return func(ctx context.Context, d *Drill) error {
		if err := d.faults.Announce(spec); err != nil {
			return err
		}
		// A pod is killed once, so there is nothing to lift.
		if spec.Kind() == trace.FaultKilled {
			namespace, name, _ := strings.Cut(spec.Killed, "/")
			pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: d.clients.Namespace(namespace), Name: name}}
			return d.clients.User.Delete(ctx, pod, client.GracePeriodSeconds(0))
		}
		injected, err := d.inject(spec)
		if err != nil {
			return err
		}
		d.faults.Add(spec, injected)
		return nil
	}
}

// inject hands a fault to the part that plays its kind.
func (d *Drill) inject(spec trace.FaultSpec) (fault.Injected, error) {
	switch {
	case spec.NeedsNodes():
		return d.backend.Inject(spec)
	case spec.Kind() == trace.FaultKillAtSQL, spec.NeedsAnswers():
		return d.network.Inject(spec)
	case spec.NeedsDatabase():
		return d.database.Inject(spec)
	default:
		return d.programs.Faults.Inject(spec), nil
	}
}

// Heal lifts the faults that have this value, or all of them if it is "".
func Heal(value string) Action {
	return func(_ context.Context, d *Drill) error {
		d.faults.Heal(value)
		return nil
	}
}

// healAtEnd takes one more step if the scenario ends with a fault in force, or in mid-rollout.
// An operator that waits for a faulty pod has not yet shown what it means to do.
func (d *Drill) healAtEnd(ctx context.Context) error {
	d.leftInForce = d.faults.Active()
	last := lastChange(d.config.Steps)
	if len(d.leftInForce) == 0 && last.Until == 0 {
		return nil
	}
	d.config.Progress("lifting faults, and letting the last rollout finish")
	heal := func(context.Context, *Drill) error {
		d.faults.HealAtEnd()
		return nil
	}
	return d.take(ctx, Step{Step: trace.Step{Action: "heal", Target: "all"}, Run: heal})
}
