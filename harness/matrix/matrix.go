// Package matrix reads a Matrix file, and expands it into cells. See docs/matrix.md.
package matrix

import (
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/clusters/binaries"
	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/internal/release"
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
	// labels has a short name for each of the Releases.
	labels   []string
	accepted []finding
}

// Load reads a file, and reports every mistake in it as a *harness.InputError.
// Paths in the file are relative to it. In the result they are relative to the working directory.
func Load(file string) (*Matrix, error) {
	var problems input.Problems
	m := &Matrix{document: readDocument(file, file, "Matrix", &problems)}
	if m.document == nil {
		return nil, &harness.InputError{Problems: problems}
	}
	input.Decode(m.document, m, &problems)
	if m.Hops == nil {
		m.Hops = []string{hopConsecutive}
	}
	dir := path.Dir(file)
	m.checkHops(&problems)
	m.checkKubernetes(&problems)
	m.resolveReleases(dir, &problems)
	m.resolveScenarios(dir)
	m.checkSize(&problems)
	if m.Accepted != "" {
		m.readAccepted(release.Rebase(m.Accepted, dir), &problems)
	}
	if problems != nil {
		return nil, &harness.InputError{Problems: problems}
	}
	return m, nil
}

func (m *Matrix) addProblem(problems *input.Problems, field, message string) {
	problems.Add(m.document.Place(field), field+": "+message)
}

func (m *Matrix) checkHops(problems *input.Problems) {
	for i, hop := range m.Hops {
		if !slices.Contains(knownHops, hop) {
			m.addProblem(problems, fmt.Sprintf("hops[%d]", i), input.Unknown("hop", hop, knownHops))
		}
	}
}

func (m *Matrix) checkKubernetes(problems *input.Problems) {
	for i, version := range m.Kubernetes {
		field := fmt.Sprintf("kubernetes[%d]", i)
		err := binaries.Request{Version: version}.Validate()
		switch {
		case err != nil:
			m.addProblem(problems, field, err.Error())
		case slices.Contains(m.Kubernetes[:i], version):
			m.addProblem(problems, field, fmt.Sprintf("%q is listed twice", version))
		}
	}
}

// resolveReleases labels the releases as the file spells them, and then rebases their paths from dir.
func (m *Matrix) resolveReleases(dir string, problems *input.Problems) {
	m.labels = releaseLabels(m.Releases)
	for i, ref := range m.Releases {
		m.Releases[i] = release.Rebase(ref, dir)
		if slices.Contains(m.Releases[:i], m.Releases[i]) {
			m.addProblem(problems, fmt.Sprintf("releases[%d]", i), fmt.Sprintf("%q is listed twice", ref))
		}
	}
}

// resolveScenarios rebases paths from dir. A name that has no extension and is not in dir stays, as it may be a library scenario.
func (m *Matrix) resolveScenarios(dir string) {
	for i, name := range m.Scenarios {
		rebased := release.Rebase(name, dir)
		if path.Ext(name) != "" || exists(rebased) {
			m.Scenarios[i] = rebased
		}
	}
}

// checkSize makes sure that the matrix has cells. It blames the releases only if nothing else, such as a misspelt hop, is wrong.
func (m *Matrix) checkSize(problems *input.Problems) {
	switch {
	case len(m.Scenarios) == 0:
		m.addProblem(problems, "scenarios", "name at least one")
	case m.Seeds < 0:
		m.addProblem(problems, "seeds", "want 0 or more")
	case len(m.upgradePaths()) == 0 && len(*problems) == 0:
		m.addProblem(problems, "releases", fmt.Sprintf("%d are too few for these hops", len(m.Releases)))
	}
}

func exists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}

// readDocument reads a file of one kind. If the file cannot be read, it reports that at place and returns nil.
func readDocument(file, place, kind string, problems *input.Problems) *input.Document {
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

// releaseLabels returns a short name for each release. If two of those would be equal, it returns the whole references.
func releaseLabels(refs []string) []string {
	var labels []string
	for _, ref := range refs {
		label := shortLabel(ref)
		if slices.Contains(labels, label) {
			return slices.Clone(refs)
		}
		labels = append(labels, label)
	}
	return labels
}

// shortLabel returns the version in a reference, or else the last element of its path. A stand-in keeps its whole name.
func shortLabel(ref string) string {
	withoutQuery, _, _ := strings.Cut(ref, "?")
	label := path.Base(withoutQuery)
	if strings.HasPrefix(ref, "builtin:") {
		return label
	}
	return label[strings.LastIndex(label, "@")+1:]
}

// MissingFolders names each release that should be a folder and is not there.
func (m *Matrix) MissingFolders() (problems []string) {
	for i, ref := range m.Releases {
		if release.IsFolder(ref) && !exists(ref) {
			place := m.document.Place(fmt.Sprintf("releases[%d]", i))
			problems = append(problems, fmt.Sprintf("%s: release %q: no such folder", place, ref))
		}
	}
	return problems
}
