package timeline

import (
	"slices"

	"github.com/rolldrill/rolldrill/harness/internal/explain"
	"github.com/rolldrill/rolldrill/harness/profile"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// IsPaused reports whether an object is one of the profile's resources, and has the profile's pause switch on.
func IsPaused(p *profile.Profile, o *trace.Object) bool {
	pause := p.Pause
	if pause == nil || !o.Custom || !slices.Contains(p.Resources, o.Kind) {
		return false
	}
	// A switch is one of an annotation, a label and a field.
	value := o.Annotations[pause.Annotation] + o.Labels[pause.Label]
	if pause.Field != "" {
		value = explain.Text(Version{Object: o}.Rooted(), pause.Field)
	}
	if pause.Value != "" {
		return value == pause.Value
	}
	return value != "" && value != "false"
}

// Paused reports whether an object exists and is paused at a moment.
func (x *ObjectIndex) Paused(o *Object, moment int) bool {
	return o.ExistsAt(moment) && IsPaused(x.profile, o.AsOf(moment).Object)
}

// heldBack returns a debt for each of the pods that restarted once the paused resources were resumed.
// The restarts are those of a longer timeline, so their pods are matched by UID.
func heldBack(pods []*Pod, afterResume []*Restart) []Debt {
	unclaimed := map[string]*Pod{}
	for _, pod := range pods {
		unclaimed[pod.UID] = pod
	}
	var debts []Debt
	for _, r := range afterResume {
		pod := unclaimed[r.Pod.UID]
		if pod != nil {
			debts = append(debts, Debt{Pod: pod, Causes: r.Causes})
			delete(unclaimed, pod.UID)
		}
	}
	return debts
}
