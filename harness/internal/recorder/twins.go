package recorder

import (
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/rolldrill/rolldrill/harness/trace"
)

// Twins keeps fresh twins out of a trace. Each twin has a mark, a word that occurs in its namespace or in
// the names of its resources and nowhere else. What bears the mark is the twin's, and so is all that this owns.
// The zero value is ready for concurrent use.
type Twins struct {
	mu    sync.Mutex
	marks []string
	// markOf has the mark of each object of a twin, by UID.
	markOf map[string]string
	// troubles are by mark.
	troubles map[string]Trouble
	// retired are the marks of the twins whose attempts no longer matter.
	retired map[string]bool
}

// Trouble is what went wrong with a twin.
type Trouble struct {
	// Refused is the last write that was refused, unless it succeeded later.
	Refused *trace.Write
	// Forbidden is the last request that RBAC forbade in the twin's own namespace, unless it is harmless or was allowed later.
	Forbidden string
	// TookOver names an object that existed before the twin, and that the twin has come to own.
	TookOver string
}

// Hide starts to keep out what bears a mark. Call it before the twin is created.
func (t *Twins) Hide(mark string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.marks == nil {
		t.markOf, t.troubles, t.retired = map[string]string{}, map[string]Trouble{}, map[string]bool{}
	}
	t.marks = append(t.marks, mark)
}

// Adopt makes an object a hidden twin's, so that what it owns is hidden even if its own event comes later.
func (t *Twins) Adopt(mark, uid string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.markOf[uid] = mark
}

// Retire keeps out the unanswered attempts on a twin too. Until then they may tell why it does not come up.
func (t *Twins) Retire(mark string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.retired[mark] = true
}

// MarkOf returns the mark of the twin to which an object belongs, or "".
func (t *Twins) MarkOf(uid string) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.markOf[uid]
}

// Trouble returns what has gone wrong with a twin so far.
func (t *Twins) Trouble(mark string) Trouble {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.troubles[mark]
}

// claim reports whether an event is about a twin. live has the objects that existed before the event.
func (t *Twins) claim(e trace.Event, live map[string]*trace.Object) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.marks == nil:
		return false
	case e.Object != nil:
		return t.claimObject(e.Object, live[e.Object.UID] != nil)
	case e.Write != nil:
		return t.claimWrite(e.Write, live[e.Write.UID] != nil)
	case e.SQL != nil:
		return t.markIn(e.SQL.Database, e.SQL.Text) != ""
	case e.Member != nil:
		return t.markIn(e.Member.Database, e.Member.Host) != ""
	case e.Call != nil:
		return t.markIn(e.Call.Pod) != ""
	case e.View != nil:
		return t.markOf[e.View.Of] != ""
	case e.Reread != nil:
		return t.markOf[e.Reread.Of] != ""
	case e.Attempt != nil:
		return t.claimAttempt(e.Attempt)
	}
	return false
}

// claimAttempt claims what RBAC forbids in a twin's namespace, since the operator may have that right only where the cluster is.
func (t *Twins) claimAttempt(a *trace.Attempt) bool {
	namespace, _, _ := strings.Cut(a.Target, "/")
	mark := t.markIn(namespace)
	if a.Kind != trace.AttemptForbidden || a.Harmless || mark == "" {
		// An answer always stays, since it may be to an attempt that was recorded.
		return !a.Answered && t.retired[t.markIn(a.Target)]
	}
	trouble := t.troubles[mark]
	if !a.Answered {
		trouble.Forbidden = a.Request
	} else if trouble.Forbidden == a.Request {
		trouble.Forbidden = ""
	}
	t.troubles[mark] = trouble
	return true
}

// claimObject never claims an object that the trace already shows, whoever owns it now.
func (t *Twins) claimObject(o *trace.Object, known bool) bool {
	if t.markOf[o.UID] != "" {
		return true
	}
	mark := t.markOf[o.Owner]
	if known {
		if mark != "" {
			trouble := t.troubles[mark]
			trouble.TookOver = o.Ref()
			t.troubles[mark] = trouble
		}
		return false
	}
	if mark == "" {
		names := []string{o.Namespace, o.Name}
		for _, value := range o.Labels {
			names = append(names, value)
		}
		mark = t.markIn(names...)
	}
	if mark != "" {
		t.markOf[o.UID] = mark
	}
	return mark != ""
}

func (t *Twins) claimWrite(w *trace.Write, known bool) bool {
	mark := t.markOf[w.UID]
	if mark == "" && !known {
		mark = t.markOf[w.Owner]
	}
	if mark == "" && !known {
		mark = t.markIn(w.Namespace, w.Name)
	}
	if mark == "" {
		return false
	}
	if w.UID != "" {
		t.markOf[w.UID] = mark
	}
	trouble := t.troubles[mark]
	last := trouble.Refused
	passing := slices.Contains([]int{http.StatusNotFound, http.StatusConflict, http.StatusTooManyRequests}, w.Code)
	switch {
	case w.Code >= http.StatusBadRequest && !passing && w.Resource != "events":
		trouble.Refused = w
	case w.Code < http.StatusMultipleChoices && last != nil && last.Resource == w.Resource && last.Name == w.Name:
		trouble.Refused = nil
	}
	t.troubles[mark] = trouble
	return true
}

// markIn returns the mark that one of some names holds, or "".
func (t *Twins) markIn(names ...string) string {
	all := strings.Join(names, " ")
	for _, mark := range t.marks {
		if strings.Contains(all, mark) {
			return mark
		}
	}
	return ""
}
