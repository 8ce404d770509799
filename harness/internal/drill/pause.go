package drill

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/rolldrill/rolldrill/harness/internal/doubt"
	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/profile"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// SetPaused turns the profile's pause switch of a resource on or off. A Ref with no kind stands for a resource of any.
func SetPaused(ref Ref, paused bool) Action {
	return func(ctx context.Context, d *Drill) error {
		resource, err := findResource(d.history.Resources(), d.config.Profile.Resources, ref)
		if err != nil {
			return doubt.Step(err)
		}
		patch := setSwitch(resource, d.config.Profile.Pause, paused)
		return patch(ctx, d)
	}
}

// findResource tries the kinds in order, so that a cluster goes before a part of it that has the same name.
func findResource(resources []*trace.Object, kinds []string, ref Ref) (*trace.Object, error) {
	namespace := cmp.Or(ref.Namespace, corev1.NamespaceDefault)
	var others []string
	for _, kind := range kinds {
		if ref.Kind != "" && ref.Kind != kind {
			continue
		}
		for _, o := range resources {
			if o.Kind != kind {
				continue
			}
			if o.Name == ref.Name && (o.Namespace == "" || o.Namespace == namespace) {
				return o, nil
			}
			others = append(others, strings.TrimPrefix(o.Namespace+"/"+o.Name, "/"))
		}
	}
	return nil, errors.New(input.Unknown("resource", namespace+"/"+ref.Name, others))
}

// setSwitch returns the action that turns a resource's switch on or off.
func setSwitch(resource *trace.Object, s *profile.Switch, on bool) Action {
	return Patch(Ref{resource.Kind, resource.Namespace, resource.Name}, SwitchPatch(s, on))
}

// switchPath returns the names of the fields that lead to a switch.
func switchPath(s *profile.Switch) []string {
	switch {
	case s.Annotation != "":
		return []string{"metadata", "annotations", s.Annotation}
	case s.Label != "":
		return []string{"metadata", "labels", s.Label}
	}
	return strings.Split(s.Field, ".")
}

// SwitchPatch returns the merge patch that turns a switch on, or that removes it.
func SwitchPatch(s *profile.Switch, on bool) json.RawMessage {
	value := cmp.Or(s.Value, "true")
	var patch json.RawMessage
	switch {
	case !on:
		patch = []byte("null")
	case s.Field != "" && json.Valid([]byte(value)):
		// A field may be a boolean or a number. Labels and annotations are always strings.
		patch = []byte(value)
	default:
		patch, _ = json.Marshal(value)
	}
	for _, name := range slices.Backward(switchPath(s)) {
		patch, _ = json.Marshal(map[string]json.RawMessage{name: patch})
	}
	return patch
}

// resumeAtEnd takes one more step if resources are left paused, to show the restarts that they are holding back.
// Nothing else that happens in it is judged.
func (d *Drill) resumeAtEnd(ctx context.Context) error {
	paused := d.history.Paused()
	asked := judges(d.journal, "no-restart") || judges(d.journal, "no-harm")
	if len(paused) == 0 || !asked {
		return nil
	}
	d.config.Progress("resuming what is paused, to see whether it owes restarts")
	resume := func(ctx context.Context, d *Drill) error {
		for _, resource := range paused {
			patch := setSwitch(resource, d.config.Profile.Pause, false)
			if err := patch(ctx, d); err != nil {
				return err
			}
		}
		return nil
	}
	return d.take(ctx, Step{Step: trace.Step{Action: "resume", Target: "all", Epilogue: true, For: trace.ForDebts}, Run: resume})
}
