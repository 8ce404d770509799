package drill

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rolldrill/rolldrill/harness/internal/doubt"
	"github.com/rolldrill/rolldrill/harness/internal/expect"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// Observe reads an object, and records whether it is as the scenario expects.
func Observe(ref Ref, spec expect.Spec) Action {
	return func(ctx context.Context, d *Drill) error {
		object, err := readObject(ctx, d, ref)
		if err != nil {
			return err
		}
		seen, err := expect.Observe(spec, object, d.journal.Secrets)
		if err != nil {
			return err
		}
		d.journal.Add(trace.Event{Expectation: seen})
		return nil
	}
}

// readObject returns an object with the namespace that the scenario knows it by. It returns nil if there is
// no such object, which is also so once its kind is no longer served.
func readObject(ctx context.Context, d *Drill, ref Ref) (*unstructured.Unstructured, error) {
	kind, err := d.clients.FindKind(ref.Kind)
	if err != nil && doubt.KindOf(err) == trace.DoubtStep {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(kind.GroupVersionKind())
	err = d.clients.Admin.Get(ctx, client.ObjectKey{Namespace: d.clients.Namespace(ref.Namespace), Name: ref.Name}, object)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, doubt.Step(err)
	}
	object.SetNamespace(d.journal.Recorded(object.GetNamespace()))
	return object, nil
}

// onlyLooks reports whether a step changes nothing. Such a step looks at the state in which the one before it has ended.
func (s Step) onlyLooks() bool { return s.Action == "expect" }

// look plays a step that only looks. Nothing has to settle, and the step before it goes on in the trace.
// Only if the scenario judges no other step does it begin one, since judging needs a step to start from.
func look(ctx context.Context, d *Drill, step Step) error {
	if lastChange(d.config.Steps).Setup {
		d.journal.Add(trace.Event{Step: &step.Step})
	}
	return step.Run(ctx, d)
}

// lastChange returns the last step that does more than look. A valid scenario has one, since it starts an operator.
func lastChange(steps []Step) Step {
	for _, step := range slices.Backward(steps) {
		if !step.onlyLooks() {
			return step
		}
	}
	return Step{}
}
