// Package recorder turns what happens on a control plane into a trace.
package recorder

import (
	"bytes"
	"cmp"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rolldrill/rolldrill/harness/internal/activity"
	"github.com/rolldrill/rolldrill/harness/internal/doubt"
	"github.com/rolldrill/rolldrill/harness/internal/redact"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// Journal is a trace being written. It is safe for concurrent use.
type Journal struct {
	Secrets *redact.Redactor
	// Twins decides which events are about fresh twins. Those are counted and followed, but not written.
	Twins Twins
	// Programs decides which objects are the programs' own. Those are neither counted nor written.
	Programs Programs
	// Home, if not "", is the namespace that is recorded as "default". Set it before events about it are added.
	Home string

	mu    sync.Mutex
	trace trace.Trace
	file  *trace.Writer
	err   error
	// live has the last state of each object that exists, and gone the UIDs of those that were removed.
	live  map[string]*trace.Object
	gone  map[string]bool
	tally activity.Tally
	step  *trace.Step
	// edits counts, by UID, the changes of spec or owner in this step.
	edits  map[string]int
	sealed bool
}

// maxEdits is how often an object may be edited in one step, besides once for each object that exists.
const maxEdits = 100

// NewJournal writes the header.
func NewJournal(w io.Writer, header trace.Header) (*Journal, error) {
	return NewJournalWith(w, header, redact.ForTrace(header))
}

// NewJournalWith is NewJournal for a caller that knows of secrets which the header may hold.
func NewJournalWith(w io.Writer, header trace.Header, secrets *redact.Redactor) (*Journal, error) {
	header.Again = secrets.Setting("", header.Again)
	header.Releases = maps.Clone(header.Releases)
	for name, ref := range header.Releases {
		header.Releases[name] = secrets.Setting("", ref)
	}
	file, err := trace.NewWriter(w, header)
	return &Journal{
		Secrets: secrets, trace: trace.Trace{Header: header}, file: file,
		live: map[string]*trace.Object{}, gone: map[string]bool{}, edits: map[string]int{},
	}, err
}

// Add numbers an event, masks its messages and writes it. An event with no revision gets the highest seen.
func (j *Journal) Add(e trace.Event) {
	if e.Write != nil && j.Programs.hidesWrite(e.Write) {
		return
	}
	j.mask(&e)
	j.rename(&e)
	j.mu.Lock()
	defer j.mu.Unlock()
	e.Time = time.Now().UTC()
	j.enter(e)
}

// enter counts and writes an event that has been masked. The caller holds mu.
func (j *Journal) enter(e trace.Event) {
	j.tally.Events++
	j.tally.Rev = max(j.tally.Rev, e.Rev)
	e.Seq = len(j.trace.Events) + 1
	e.Rev = cmp.Or(e.Rev, j.tally.Rev)
	hidden := j.Twins.claim(e, j.live)
	switch {
	case e.Object != nil:
		j.track(e.Object)
	case e.Member != nil:
		j.tally.Changes++
		j.tally.Progress++
	case e.Write != nil && e.Write.Changed() && e.Write.Resource != "events":
		j.tally.Changes++
	case e.Step != nil:
		j.step = e.Step
		clear(j.edits)
	}
	if j.sealed || hidden {
		return
	}
	j.trace.Events = append(j.trace.Events, e)
	if j.err == nil {
		j.err = j.file.Write(e)
	}
}

// Note records a remark that affects no verdict.
func (j *Journal) Note(text string) { j.Add(trace.Event{Note: text}) }

// Doubt records a reason for which the run cannot pass. Its kind is that with which package doubt has marked it.
func (j *Journal) Doubt(reason error) {
	j.Add(trace.Event{Doubt: reason.Error(), DoubtKind: doubt.KindOf(reason)})
}

// track counts a new state of an object, and keeps it as the current one.
func (j *Journal) track(o *trace.Object) {
	before := j.live[o.UID]
	j.tally.Changes++
	if isProgress(before, o) {
		j.tally.Progress++
	}
	if before != nil && (o.Generation != before.Generation || o.Owner != before.Owner) {
		j.edits[o.UID]++
		// A workload of many pods may be edited for each of them.
		if j.edits[o.UID] > maxEdits+len(j.live) {
			j.tally.EditedEndlessly = o.Ref()
		}
	}
	if !o.Gone {
		j.live[o.UID] = o
		return
	}
	delete(j.live, o.UID)
	j.gone[o.UID] = true
	if o.Pod != nil {
		j.tally.PodsRemoved++
	}
}

// isProgress reports whether a new state of an object brings a rollout on. A pod's labels and annotations
// do not, since an operator may stamp them each time that it polls. before is nil for a new object.
func isProgress(before, o *trace.Object) bool {
	if before == nil || o.Gone || o.Generation != before.Generation {
		return true
	}
	return o.Pod != nil && (*o.Pod != *before.Pod || o.Deleting != before.Deleting || !bytes.Equal(o.Spec, before.Spec))
}

func (j *Journal) mask(e *trace.Event) {
	texts := []*string{&e.Doubt, &e.Note}
	if e.Write != nil {
		texts = append(texts, &e.Write.Message)
	}
	if e.Twin != nil {
		texts = append(texts, &e.Twin.Problem)
	}
	if e.Attempt != nil {
		j.Secrets.Attempt(e.Attempt)
	}
	if e.SQL != nil {
		j.Secrets.Statement(e.SQL)
	}
	if e.Call != nil {
		j.Secrets.Call(e.Call)
	}
	if m := e.Member; m != nil {
		for key, value := range m.Settings {
			m.Settings[key] = j.Secrets.Setting(key, value)
		}
	}
	if e.Step != nil && e.Step.Action == "exec" {
		j.Secrets.Command(e.Step)
	}
	if e.Outcome != nil {
		texts = append(texts, &e.Outcome.Inconclusive)
		for i := range e.Outcome.Violations {
			texts = append(texts, &e.Outcome.Violations[i])
		}
	}
	for _, text := range texts {
		if *text != "" {
			*text = j.Secrets.Text(*text)
		}
	}
}

// rename gives the namespace of an event the name that the trace has for it.
func (j *Journal) rename(e *trace.Event) {
	switch {
	case e.Object != nil:
		e.Object.Namespace = j.Recorded(e.Object.Namespace)
	case e.Write != nil:
		e.Write.Namespace = j.Recorded(e.Write.Namespace)
	case e.SQL != nil:
		e.SQL.Database = j.Recorded(e.SQL.Database)
	case e.Call != nil:
		e.Call.Pod = j.Recorded(e.Call.Pod)
	case e.Member != nil:
		e.Member.Database = j.Recorded(e.Member.Database)
	}
}

// Recorded returns a namespace, or a namespace/name, as the trace has it.
func (j *Journal) Recorded(name string) string {
	if namespace, _, _ := strings.Cut(name, "/"); j.Home != "" && namespace == j.Home {
		return "default" + name[len(namespace):]
	}
	return name
}

// Orphan names an object whose owner has gone and that is not yet on its way out, or returns "".
func (j *Journal) Orphan() string {
	orphans := j.Live(func(o *trace.Object) bool { return j.gone[o.Owner] && !o.Deleting })
	if len(orphans) == 0 {
		return ""
	}
	return orphans[0].Ref()
}

// Seal ends the trace. Later events are not written, but Live and Tally go on following them.
func (j *Journal) Seal() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.sealed = true
}

// Err is the first failure to write the file.
func (j *Journal) Err() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.err
}

// Tally returns the counts so far.
func (j *Journal) Tally() activity.Tally {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.tally
}

// Step returns the last step that has begun, or nil.
func (j *Journal) Step() *trace.Step {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.step
}

// Trace returns the trace so far.
func (j *Journal) Trace() *trace.Trace {
	j.mu.Lock()
	defer j.mu.Unlock()
	return &trace.Trace{Header: j.trace.Header, Events: slices.Clip(j.trace.Events)}
}

// Live returns the last state of each existing object that matches, in order of Ref. Those of twins are among them.
func (j *Journal) Live(match func(*trace.Object) bool) []*trace.Object {
	j.mu.Lock()
	defer j.mu.Unlock()
	var found []*trace.Object
	for _, o := range j.live {
		if match(o) {
			found = append(found, o)
		}
	}
	slices.SortFunc(found, func(a, b *trace.Object) int { return cmp.Compare(a.Ref(), b.Ref()) })
	return found
}

// Count returns how many objects Live would return.
func (j *Journal) Count(match func(*trace.Object) bool) int {
	j.mu.Lock()
	defer j.mu.Unlock()
	count := 0
	for _, o := range j.live {
		if match(o) {
			count++
		}
	}
	return count
}

// Lineage returns a UID and those of the object's existing owners.
func (j *Journal) Lineage(uid string) []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	chain := []string{uid}
	for o := j.live[uid]; o != nil && !slices.Contains(chain, o.Owner); o = j.live[o.Owner] {
		chain = append(chain, o.Owner)
	}
	return chain
}
