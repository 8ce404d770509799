package drill

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/profile"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// SetPaused throws the profile's switch on a resource. A Ref with no kind is a cluster of any.
func SetPaused(ref Ref, paused bool) Action {
	return func(ctx context.Context, d *Drill) error {
		var names []string
		for _, kind := range d.Profile.Resources {
			for _, o := range d.resources() {
				if o.Kind != kind || ref.Kind != "" && ref.Kind != kind {
					continue
				}
				if o.Name == ref.Name && (o.Namespace == "" || o.Namespace == cmp.Or(ref.Namespace, "default")) {
					return d.setPaused(ctx, o, paused)
				}
				names = append(names, o.Namespace+"/"+o.Name)
			}
		}
		return inconclusive{fmt.Errorf("%s", input.Unknown("resource", cmp.Or(ref.Namespace, "default")+"/"+ref.Name, names))}
	}
}

func (d *Drill) setPaused(ctx context.Context, o *trace.Object, paused bool) error {
	return Patch(Ref{o.Kind, o.Namespace, o.Name}, switchPatch(d.Profile.Pause, paused))(ctx, d)
}

// switchPatch turns the switch on, or removes it.
func switchPatch(s *profile.Switch, on bool) json.RawMessage {
	path, text := strings.Split(s.Field, "."), cmp.Or(s.Value, "true")
	if s.Annotation != "" {
		path = []string{"metadata", "annotations", s.Annotation}
	} else if s.Label != "" {
		path = []string{"metadata", "labels", s.Label}
	}
	patch, _ := json.Marshal(text)
	if !on {
		patch = []byte("null")
	} else if s.Field != "" && json.Valid([]byte(text)) {
		patch = []byte(text)
	}
	for _, name := range slices.Backward(path) {
		patch, _ = json.Marshal(map[string]json.RawMessage{name: patch})
	}
	return patch
}

// resumeAll shows what paused resources are holding back. Nothing else of what follows is judged.
func (d *Drill) resumeAll(ctx context.Context) error {
	paused := d.Journal.Live(func(o *trace.Object) bool { return timeline.IsPaused(d.Profile, o) })
	if paused == nil || !d.judges("no-restart") {
		return nil
	}
	d.Progress("resuming what is paused, to see whether it owes restarts")
	return d.take(ctx, Step{Step: trace.Step{Action: "resume", Target: "all", Epilogue: true, For: trace.ForDebts}, Run: func(ctx context.Context, d *Drill) error {
		for _, o := range paused {
			if err := d.setPaused(ctx, o, false); err != nil {
				return err
			}
		}
		return nil
	}})
}
