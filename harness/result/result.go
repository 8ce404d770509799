// Package result holds a run's verdicts. Its JSON form is one entry of "runs" in result.json.
package result

import (
	"fmt"
	"maps"
	"regexp"

	"github.com/rolldrill/rolldrill/harness/trace"
)

// Verdict is the outcome of an invariant or of a run.
type Verdict string

// A pass needs evidence. A witnessed violation is a failure, whatever else is missing.
const (
	Pass         Verdict = "pass"
	Fail         Verdict = "fail"
	Inconclusive Verdict = "inconclusive"
)

// And combines two verdicts: a failure outweighs all else, and only two passes make a pass.
func (v Verdict) And(other Verdict) Verdict {
	switch {
	case v == Fail || other == Fail:
		return Fail
	case v == Pass && other == Pass:
		return Pass
	}
	return Inconclusive
}

// Run is the judgement of one trace.
type Run struct {
	Scenario string            `json:"scenario"`
	Releases map[string]string `json:"releases"`
	Seed     int64             `json:"seed"`
	Verdict  Verdict           `json:"verdict"`
	// Advice is about the upgrade as a whole, and Headline gives its reason in one sentence.
	Advice   Advice `json:"advice"`
	Headline string `json:"headline,omitempty"`
	// Findings are in order of harm, the worst first.
	Findings []Finding `json:"findings"`
	// Upgrade is nil if no judged step starts another release.
	Upgrade    *Upgrade    `json:"upgrade,omitempty"`
	Invariants []Invariant `json:"invariants"`
	// Restarts has one entry for each pod replaced or restarted during the judged steps.
	Restarts []Restart `json:"restarts"`
	// Tenants is set only by a preflight.
	Tenants []Tenant `json:"tenants,omitempty"`
	// Coverage is set only by a preflight whose fleet was divided into shards, or grouped by shape.
	Coverage *Coverage `json:"coverage,omitempty"`
	// Rehearsal is nil if the run never began a step.
	Rehearsal *Rehearsal `json:"rehearsal,omitempty"`
	// Doubts keep every invariant from passing.
	Doubts []string `json:"doubts,omitempty"`
	// DoubtKinds has the kind of each of the Doubts for which the trace gives one.
	DoubtKinds map[string]trace.DoubtKind `json:"-"`
	// Notes affect no verdict.
	Notes []string `json:"notes,omitempty"`
	// Again is the command that repeats the run.
	Again string `json:"again,omitempty"`
	// Trace is the path of the trace file, if one was kept.
	Trace string `json:"trace,omitempty"`
	// Cell is set only if the run is part of a matrix.
	Cell *Cell `json:"cell,omitempty"`
	// Timeline is for reports. It is nil if no judged step began.
	Timeline *Timeline `json:"-"`
}

// Title names a run without its seed, so that the name stays the same from night to night.
func (r Run) Title() string {
	if r.Cell == nil {
		return r.Scenario
	}
	text := fmt.Sprintf("%s, %s to %s", r.Scenario, r.Cell.From, r.Cell.To)
	if r.Cell.Kubernetes != "" {
		text += ", Kubernetes " + r.Cell.Kubernetes
	}
	return text
}

// AllDoubts returns the doubts of the run and of its invariants, or nil. A failed run may have some too.
func (r Run) AllDoubts() []string {
	var doubts []string
	doubts = append(doubts, r.Doubts...)
	for _, inv := range r.Invariants {
		doubts = append(doubts, inv.Doubts...)
	}
	return doubts
}

// Upgrade names the release that ran when the judged steps began, and the last one that they started.
type Upgrade struct {
	From string `json:"from"`
	To   string `json:"to"`
	// Helm says that both are charts.
	Helm bool `json:"helm,omitempty"`
}

// Unplayed returns the inconclusive result of a run that never started.
func Unplayed(scenario string, releases map[string]string, cause error) Run {
	masked := maps.Clone(releases)
	for name, ref := range releases {
		masked[name] = maskPasswords(ref)
	}
	return Run{
		Scenario:   scenario,
		Releases:   masked,
		Verdict:    Inconclusive,
		Advice:     AdviceUnknown,
		Findings:   []Finding{},
		Invariants: []Invariant{},
		Restarts:   []Restart{},
		Doubts:     []string{maskPasswords(cause.Error())},
	}
}

var urlLogin = regexp.MustCompile(`(://[^/:@\s]*):[^/@\s]+@`)

// maskPasswords hides the passwords in URLs. Other runs are masked as their trace is written, but an unplayed run has none.
func maskPasswords(text string) string { return urlLogin.ReplaceAllString(text, "$1:[masked]@") }

// Cell is a run's place in a matrix.
type Cell struct {
	From       string `json:"from"`
	To         string `json:"to"`
	Kubernetes string `json:"kubernetes,omitempty"`
	// Dir is the cell's folder, relative to the output folder of the matrix.
	Dir string `json:"dir,omitempty"`
	// Row and Column are the positions of From and To among the matrix's releases.
	Row, Column int `json:"-"`
}

// Invariant is the judgement of one invariant.
type Invariant struct {
	Name string `json:"name"`
	// Options tells apart two uses of one invariant, as in "across=clusters".
	Options    string      `json:"options,omitempty"`
	Verdict    Verdict     `json:"verdict"`
	Violations []Violation `json:"violations"`
	// Doubts keep this invariant from passing.
	Doubts []string `json:"doubts,omitempty"`
	// Accepted is the reason for which a matrix or a baseline tolerates its failure.
	Accepted string `json:"accepted,omitempty"`
	// Meaning says in one line when the invariant holds. Only built-in invariants have it.
	Meaning string `json:"-"`
}

// Violation is one witnessed breach.
type Violation struct {
	Message string   `json:"message"`
	Details []string `json:"details,omitempty"`
	// Events are the Seq numbers of the trace events that witness it.
	Events  []int    `json:"events,omitempty"`
	Changes []Change `json:"changes,omitempty"`
	// Alike is set only by Run.Condensed. It has the messages of the violations for which this one stands.
	Alike []string `json:"-"`
}

// Restart is one pod going down.
type Restart struct {
	Namespace string `json:"namespace"`
	Pod       string `json:"pod"`
	Cluster   string `json:"cluster"`
	Component string `json:"component"`
	InPlace   bool   `json:"inPlace"`
	// Injected says that the scenario itself took the pod down.
	Injected bool `json:"injected,omitempty"`
	Event    int  `json:"event"`
	// Causes names the template fields that changed and, where such a field is a digest of config, the config keys.
	// If no field changed, it says what happened to the pod.
	Causes  []string `json:"causes"`
	Changes []Change `json:"changes,omitempty"`
}

// Change is one field that differs.
type Change struct {
	Path string `json:"path"`
	// Kind is changed, added, removed, reordered, reformatted (a config file with the same keys and values),
	// or empty (nil became {}, or the like).
	Kind string `json:"kind"`
	Old  string `json:"old,omitempty"`
	New  string `json:"new,omitempty"`
	// Object is where the field is, such as "StatefulSet sr-fe", and By who wrote it.
	Object string `json:"object"`
	By     string `json:"by"`
	// Author is whose decision it was. Origin, if not "", says where that decision stands, as in
	// "the new CRD defaults spec.replicas to 1".
	Author Author `json:"author,omitempty"`
	Origin string `json:"origin,omitempty"`
}
