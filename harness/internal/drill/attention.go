package drill

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/rolldrill/rolldrill/harness/trace"
)

// attention gathers proof that the operator has looked at each resource that a step concerns:
// all of them if it has just started, and otherwise those whose spec the step changed.
type attention struct {
	fresh bool
	// The generation of each resource, and the operator's finished items by queue, when the step began.
	generations map[string]int64
	done        map[string]float64
	touched     map[string]bool
	satisfied   bool
}

func (a *attention) begin(d *Drill) {
	*a = attention{generations: map[string]int64{}, done: d.timers.queues.Done}
	for _, o := range d.resources() {
		a.generations[o.UID] = o.Generation
	}
	if d.operator != nil {
		d.operator.TakeTouched()
	}
}

func (d *Drill) resources() []*trace.Object {
	return d.Journal.Live(func(o *trace.Object) bool {
		return o.Custom && !o.Deleting && slices.Contains(d.Profile.Resources, o.Kind)
	})
}

// missing names a resource for which there is no proof yet, or returns "".
//
// A request about the resource or something that it owns is proof. An operator with nothing to
// change may make none; then it must watch the resource, and have finished as many items as there
// are resources to look at.
func (a *attention) missing(d *Drill) string {
	if a.satisfied || d.operator == nil {
		return ""
	}
	if a.touched == nil {
		a.touched = map[string]bool{}
	}
	for _, uid := range d.operator.TakeTouched() {
		for _, owner := range d.Journal.Lineage(uid) {
			a.touched[owner] = true
		}
	}
	due := slices.DeleteFunc(d.resources(), func(o *trace.Object) bool { return a.generations[o.UID] == o.Generation })
	ofKind := map[string]float64{}
	for _, o := range due {
		ofKind[o.Kind]++
	}
	for _, o := range due {
		silently := !a.fresh || !d.Profile.AlwaysWrites
		if !a.touched[o.UID] && !(silently && d.watches(o) && a.finished(d, o.Kind) >= ofKind[o.Kind]) {
			return o.Ref()
		}
	}
	a.satisfied = true
	return ""
}

// finished counts the step's items in the queues named after a kind or, if none is, in all queues.
func (a *attention) finished(d *Drill, kind string) (n float64) {
	done := d.timers.queues.Done
	queues := slices.Collect(maps.Keys(done))
	if named := slices.DeleteFunc(slices.Clone(queues), func(q string) bool { return !strings.Contains(strings.ToLower(q), strings.ToLower(kind)) }); len(named) > 0 {
		queues = named
	}
	for _, queue := range queues {
		n += done[queue] - a.done[queue]
	}
	return n
}

func (d *Drill) watches(o *trace.Object) bool {
	return slices.ContainsFunc(d.operator.Watches(), func(w *request.RequestInfo) bool {
		for kind, resource := range d.custom {
			if kind.Kind == o.Kind && kind.Group == w.APIGroup && resource.Resource == w.Resource {
				selector, err := labels.Parse(w.LabelSelector)
				return err == nil && selector.Matches(labels.Set(o.Labels)) &&
					(w.Namespace == "" || w.Namespace == d.namespace(o.Namespace)) && (w.Name == "" || w.Name == o.Name)
			}
		}
		return false
	})
}
