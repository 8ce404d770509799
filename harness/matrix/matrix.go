// Package matrix reads a Matrix file, and expands it into cells. See docs/matrix.md.
package matrix

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/clusters/binaries"
	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/internal/release"
	"github.com/rolldrill/rolldrill/harness/result"
)

// Matrix has the fields of the file.
type Matrix struct {
	Scenarios []string `json:"scenarios"`
	// Releases are oldest first.
	Releases   []string `json:"releases"`
	Hops       []string `json:"hops"`
	Kubernetes []string `json:"kubernetes"`
	Seeds      int      `json:"seeds"`
	// Accepted is a file of findings.
	Accepted string `json:"accepted"`

	document *input.Document
	labels   []string
	accepted []finding
}

var hops = []string{"consecutive", "skip", "rollback", "same", "history"}

// Load reads a file, and reports every mistake in it as a *harness.InputError.
func Load(file string) (*Matrix, error) {
	var problems input.Problems
	m := &Matrix{document: read(file, file, "Matrix", &problems)}
	if m.document == nil {
		return nil, &harness.InputError{Problems: problems}
	}
	complain := func(at, message string) { problems.Add(m.document.Place(at), at+": "+message) }
	input.Decode(m.document, m, &problems)
	if m.Hops == nil {
		m.Hops = hops[:1]
	}
	for i, hop := range m.Hops {
		if !slices.Contains(hops, hop) {
			complain(fmt.Sprintf("hops[%d]", i), input.Unknown("hop", hop, hops))
		}
	}
	for i, version := range m.Kubernetes {
		if err := (binaries.Request{Version: version}).Validate(); err != nil || slices.Index(m.Kubernetes, version) < i {
			complain(fmt.Sprintf("kubernetes[%d]", i), cmp.Or(err, fmt.Errorf("%q is listed twice", version)).Error())
		}
	}
	m.labels = labels(m.Releases)
	for i, ref := range m.Releases {
		if m.Releases[i] = release.Rebase(ref, path.Dir(file)); slices.Index(m.Releases, m.Releases[i]) < i {
			complain(fmt.Sprintf("releases[%d]", i), fmt.Sprintf("%q is listed twice", ref))
		}
	}
	for i, name := range m.Scenarios {
		// A name that is no file there may be the library's.
		if beside := release.Rebase(name, path.Dir(file)); path.Ext(name) != "" || exists(beside) {
			m.Scenarios[i] = beside
		}
	}
	switch {
	case len(m.Scenarios) == 0:
		complain("scenarios", "name at least one")
	case m.Seeds < 0:
		complain("seeds", "want 0 or more")
	case len(m.paths()) == 0 && problems == nil:
		complain("releases", fmt.Sprintf("%d are too few for these hops", len(m.Releases)))
	}
	if m.Accepted != "" {
		m.readAccepted(release.Rebase(m.Accepted, path.Dir(file)), &problems)
	}
	if problems != nil {
		return nil, &harness.InputError{Problems: problems}
	}
	return m, nil
}

func exists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}

func read(file, place, kind string, problems *input.Problems) *input.Document {
	data, err := input.ReadFile(input.Host, file)
	if err != nil {
		problems.Add(place, fmt.Sprintf("cannot read %q: %s", file, input.Cause(err)))
		return nil
	}
	d := input.ParseOne(file, data, problems)
	if d != nil {
		d.CheckKind(kind, problems)
	}
	return d
}

// labels are the last parts of the references, unless two of those are the same.
func labels(refs []string) (short []string) {
	for _, ref := range refs {
		label, _, _ := strings.Cut(ref, "?")
		if label = path.Base(label); !strings.HasPrefix(ref, "builtin:") {
			label = label[strings.LastIndex(label, "@")+1:]
		}
		if slices.Contains(short, label) {
			return slices.Clone(refs)
		}
		short = append(short, label)
	}
	return short
}

// MissingFolders names each release that should be a folder and is not there.
func (m *Matrix) MissingFolders() (problems []string) {
	for i, ref := range m.Releases {
		if release.IsFolder(ref) && !exists(ref) {
			problems = append(problems, fmt.Sprintf("%s: release %q: no such folder", m.document.Place(fmt.Sprintf("releases[%d]", i)), ref))
		}
	}
	return problems
}

// paths lists the releases that each cell goes through, by index.
func (m *Matrix) paths() (all [][]int) {
	var history []int
	for from := range m.Releases {
		for to := range m.Releases {
			hop := map[int]string{-1: "rollback", 0: "same", 1: "consecutive", 2: "skip"}[min(to-from, 2)]
			if slices.Contains(m.Hops, hop) {
				all = append(all, []int{from, to})
			}
		}
		history = append(history, from)
	}
	if slices.Contains(m.Hops, "history") && (len(history) > 2 || len(history) == 2 && !slices.Contains(m.Hops, "consecutive")) {
		all = append(all, history)
	}
	return all
}

// Cell is one run.
type Cell struct {
	result.Cell
	Scenario harness.Scenario
	Seed     int64
}

var unsafeInName = regexp.MustCompile(`[^\w.-]+`)

// Cells returns those of a scenario, in an order that depends on the file alone.
func (m *Matrix) Cells(s harness.Scenario) (cells []Cell, err error) {
	starts := func(steps []harness.Step, name string) bool {
		return slices.ContainsFunc(steps, func(step harness.Step) bool { return step.Operator == name })
	}
	if !starts(slices.Concat(s.Setup, s.Steps), "old") || !starts(s.Steps, "new") {
		return nil, fmt.Errorf("%s: scenario %q must start the releases old and then new, or its cells would all be the same", m.document.Place("scenarios"), s.Name)
	}
	versions := m.Kubernetes
	if versions == nil {
		versions = []string{""}
	}
	for _, through := range m.paths() {
		from, to := through[0], through[len(through)-1]
		for _, version := range versions {
			for seed := range max(m.Seeds, 1) {
				c := Cell{result.Cell{From: m.labels[from], To: m.labels[to], Kubernetes: version, Row: from, Column: to}, m.bind(s, through), int64(seed)}
				if len(through) > 2 {
					c.To, c.Column = "each up to "+c.To, len(m.Releases)
				}
				name := fmt.Sprint(s.Name, " ", c.From, " ", c.To, " ", version, " ", seed)
				c.Dir = fmt.Sprintf("%.120s-%.3x", strings.Trim(unsafeInName.ReplaceAllString(name, "_"), "."), sha256.Sum256([]byte(name)))
				cells = append(cells, c)
			}
		}
	}
	return cells, nil
}

// bind has the first swap to new pass through the releases in between.
func (m *Matrix) bind(s harness.Scenario, through []int) harness.Scenario {
	releases := map[string]string{}
	maps.Copy(releases, s.Releases)
	releases["old"], releases["new"] = m.Releases[through[0]], m.Releases[through[len(through)-1]]
	var between []harness.Step
	for _, i := range through[1 : len(through)-1] {
		name := "via-" + m.labels[i]
		releases[name], between = m.Releases[i], append(between, harness.Step{Operator: name})
	}
	at := slices.IndexFunc(s.Steps, func(step harness.Step) bool { return step.Operator == "new" })
	s.Releases, s.Steps = releases, slices.Concat(s.Steps[:at], between, s.Steps[at:])
	return s
}
