package invariant

import (
	"fmt"
	"net/http"
	"path"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// againAndAgain is the number of refusals in a row that make a violation.
const againAndAgain = 3

func noRejectedWrites(t *timeline.Timeline, _ trace.Invariant, f *findings) {
	for _, r := range refusals(t) {
		if len(r.events) >= againAndAgain {
			f.violate(result.Violation{Message: r.String(), Events: r.events})
		} else if !r.overcome {
			f.doubt(fmt.Sprintf("%s; the write never succeeded, but was tried fewer than %d times", r, againAndAgain))
		}
	}
}

// A refusal is a run of refused attempts at one write. The embedded write is the last of them.
type refusal struct {
	*trace.Write
	events []int
	// overcome says that the write succeeded in the end.
	overcome bool
}

func (r *refusal) String() string {
	return fmt.Sprintf("%s was refused (%d) to %s %s: %s", r.By, r.Code, r.Verb, path.Join(r.Resource, r.Namespace, r.Name, r.Subresource), r.Message)
}

// refusals covers the judged steps. Events are left out: losing them harms no cluster.
func refusals(t *timeline.Timeline) []*refusal {
	var all []*refusal
	open := map[string]*refusal{}
	for at, e := range t.Events {
		if o := e.Object; o != nil && o.Pod != nil {
			// A controller's success shows only as a pod of the workload that had been refused one.
			for _, r := range open {
				r.overcome = r.overcome || r.By == trace.ByControllers && r.UID == o.Owner && t.Objects.Get(o.UID).Created() == at
			}
		}
		w := e.Write
		if w == nil || at < t.Start || w.By == trace.ByScenario || w.Resource == "events" || w.Injected {
			continue
		}
		key := path.Join(w.Resource, w.Namespace, w.Name, w.Subresource)
		switch r := open[key]; {
		case refused(w):
			if r == nil || r.overcome {
				r = &refusal{}
				open[key], all = r, append(all, r)
			}
			r.Write, r.events = w, append(r.events, e.Seq)
		case w.Code < http.StatusMultipleChoices && r != nil:
			r.overcome = true
		}
	}
	return all
}

// refused leaves out the answers that a correct operator meets in passing: a conflict, an object
// that has gone or already exists, and an eviction that must wait.
func refused(w *trace.Write) bool {
	switch w.Code {
	case http.StatusConflict, http.StatusTooManyRequests:
		return false
	case http.StatusNotFound:
		return w.Verb == "create" && w.Subresource == ""
	}
	return w.Code >= http.StatusBadRequest
}
