package invariant

import (
	"fmt"
	"net/http"
	"path"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// repeatedRefusals is the number of refusals in a row that make a violation.
const repeatedRefusals = 3

func noRejectedWrites(t *timeline.Timeline, _ trace.Invariant, f *findings) {
	for _, r := range refusals(t) {
		if len(r.events) >= repeatedRefusals {
			f.violate(result.Violation{Message: r.String(), Events: r.events})
		} else if !r.succeededLater {
			f.doubt(fmt.Sprintf("%s; the write never succeeded, but was tried fewer than %d times", r, repeatedRefusals))
		}
	}
}

// refusal is a series of refused attempts at one write. The embedded write is the last of them.
type refusal struct {
	*trace.Write
	events         []int
	succeededLater bool
}

func (r *refusal) String() string {
	return fmt.Sprintf("%s was refused (%d) to %s %s: %s", r.By, r.Code, r.Verb, writeTarget(r.Write), r.Message)
}

// writeTarget reads like "statefulsets/default/sr-fe/scale".
func writeTarget(w *trace.Write) string {
	return path.Join(w.Resource, w.Namespace, w.Name, w.Subresource)
}

// refusals covers the judged steps. Writes of Events are left out, because losing them harms no cluster.
func refusals(t *timeline.Timeline) []*refusal {
	var all []*refusal
	// open holds, by target, the refusals that no success has followed yet.
	open := map[string]*refusal{}
	succeed := func(target string) {
		open[target].succeededLater = true
		delete(open, target)
	}
	for at, e := range t.Events {
		if isNewPod(t, at) {
			// A controller's success shows only as a new pod of the workload that had been refused one.
			for target, r := range open {
				if r.By == trace.ByControllers && r.UID == e.Object.Owner {
					succeed(target)
				}
			}
		}
		w := e.Write
		if w == nil || at < t.Start {
			continue
		}
		if w.By == trace.ByScenario || w.Resource == "events" || w.Injected {
			continue
		}
		target := writeTarget(w)
		// Its success names each object, but its refusal need not.
		if w.Verb == "deletecollection" {
			target = path.Join(w.Resource, w.Namespace)
		}
		if isRefusal(w) {
			if open[target] == nil {
				open[target] = &refusal{}
				all = append(all, open[target])
			}
			open[target].Write = w
			open[target].events = append(open[target].events, e.Seq)
		} else if w.Code < http.StatusMultipleChoices && open[target] != nil {
			succeed(target)
		}
	}
	return all
}

// isNewPod reports whether the event of a moment is the first version of a pod.
func isNewPod(t *timeline.Timeline, moment int) bool {
	o := t.Events[moment].Object
	return o != nil && o.Pod != nil && t.Objects.Get(o.UID).Created() == moment
}

// isRefusal leaves out the answers that a correct operator meets in passing: a conflict, an object
// that has gone or already exists, and an eviction that must wait.
func isRefusal(w *trace.Write) bool {
	switch w.Code {
	case http.StatusConflict, http.StatusTooManyRequests:
		return false
	case http.StatusNotFound:
		return w.Verb == "create" && w.Subresource == ""
	}
	return w.Code >= http.StatusBadRequest
}
