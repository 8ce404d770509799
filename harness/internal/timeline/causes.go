package timeline

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/explain"
)

// Cause is a template field that changed, the object in which it did, and who wrote it.
type Cause struct {
	explain.Change
	Object, By string
	// Behind is, for a config key, the template field that holds the config's digest.
	Behind string
}

// Cause is the path, and what happened if it is a config key or a mere matter of form.
func (c Cause) Cause() string {
	if c.Behind != "" {
		return c.Path + " " + c.Kind
	}
	return c.Change.Cause()
}

// incidental fields differ between any two pods or revisions.
var incidental = []string{"metadata.labels[pod-template-hash]", "spec.nodeName", "spec.hostname"}

func (t *Timeline) causes(r *Restart) []Cause {
	return behindDigest(t.fieldCauses(r), func() (before, after []File) {
		before = t.startedFiles(r.Pod, r.Pod.AsOf(r.Down-1))
		if r.Next != nil {
			return before, t.startedFiles(r.Next, r.Next.AsOf(max(r.changed, min(r.End, t.Now()))))
		}
		if w := t.workload(r.Pod.Versions[0].Object); w != nil {
			after = t.TemplateFiles(w, r.Down)
		}
		return before, after
	})
}

func (t *Timeline) fieldCauses(r *Restart) []Cause {
	before := r.Pod.AsOf(r.Down - 1)
	if r.InPlace {
		after := r.Pod.AsOf(r.changed)
		if causes := t.templateCauses(t.template(r.Pod, before), t.template(r.Pod, after), after, r.changed); causes != nil {
			return causes
		}
		return podCauses(before, after)
	}
	old := t.template(r.Pod, before)
	if r.Next != nil {
		after := r.Next.Versions[0]
		if old == nil {
			return podCauses(before, after)
		}
		if causes := t.templateCauses(old, t.template(r.Next, after), after, after.At); causes != nil {
			return causes
		}
	}
	// The template may have changed back by the time that a replacement was made.
	if w := t.workload(before.Object); w != nil {
		return t.templateCauses(old, templateIn(w.AsOf(r.Down)), before, r.Down)
	}
	return nil
}

func templateIn(v Version) json.RawMessage { return explain.Field(v.Spec, "template") }

// template returns the template that a pod in this state was made from, or nil for a bare pod.
func (t *Timeline) template(pod *Pod, state Version) json.RawMessage {
	for _, v := range []Version{state, pod.Versions[0]} {
		owner := t.byUID[v.Owner]
		if owner == nil || owner.Workload == nil {
			continue
		}
		// A status names the revision of the generation that it has observed, which need not be the latest.
		if revision := state.Labels["controller-revision-hash"]; revision != "" {
			// A CloneSet may label its pods with the hash alone.
			if i := slices.IndexFunc(owner.Versions, func(w Version) bool { return strings.HasSuffix("-"+w.Workload.UpdateRevision, "-"+revision) }); i >= 0 {
				generation := owner.Versions[i].Workload.ObservedGeneration
				if j := slices.IndexFunc(owner.Versions, func(w Version) bool { return w.Generation == generation }); j >= 0 {
					return templateIn(owner.Versions[j])
				}
			}
		}
		if owner.Created() < pod.Created() {
			return templateIn(owner.AsOf(pod.Created()))
		}
	}
	return nil
}

// templateCauses attributes each difference to the last write, up to a moment, that touched it in the pod's workload.
func (t *Timeline) templateCauses(before, after json.RawMessage, pod Version, moment int) []Cause {
	w := t.workload(pod.Object)
	if w == nil || before == nil || after == nil {
		return nil
	}
	var causes []Cause
	for _, change := range differences(before, after) {
		causes = append(causes, Cause{Change: change, Object: w.Kind + " " + w.Name, By: w.Versions[0].By})
	}
	for i, v := range w.Versions[1:] {
		if causes == nil || v.At > moment || bytes.Equal(w.Versions[i].Spec, v.Spec) {
			continue
		}
		for _, written := range differences(templateIn(w.Versions[i]), templateIn(v)) {
			for j, cause := range causes {
				if Within(cause.Path, written.Path) || Within(written.Path, cause.Path) {
					causes[j].By = v.By
				}
			}
		}
	}
	return causes
}

func podCauses(before, after Version) []Cause {
	var causes []Cause
	for _, change := range differences(before.Rooted(), after.Rooted()) {
		causes = append(causes, Cause{Change: change, Object: "Pod " + after.Name, By: after.By})
	}
	return causes
}

func differences(before, after json.RawMessage) []explain.Change {
	return slices.DeleteFunc(explain.Diff(before, after), func(c explain.Change) bool { return slices.Contains(incidental, c.Path) })
}

// Within reports whether a field path is outer itself or lies inside it.
func Within(path, outer string) bool {
	rest, ok := strings.CutPrefix(path, outer)
	return ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

// Images returns the product's image before and after a restart.
func (t *Timeline) Images(r *Restart) (before, after string) {
	before = t.product(r.Pod.Group, r.Pod.AsOf(r.Down-1).Spec).Image
	switch w := t.workload(r.Pod.Versions[0].Object); {
	case r.Next != nil:
		return before, t.product(r.Pod.Group, r.Next.AsOf(r.changed).Spec).Image
	case w != nil:
		return before, t.product(r.Pod.Group, explain.Field(w.AsOf(r.Down).Spec, "template.spec")).Image
	}
	return before, before
}
