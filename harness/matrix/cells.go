package matrix

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/harness/result"
)

// These are the values of Matrix.Hops.
const (
	hopConsecutive = "consecutive"
	hopSkip        = "skip"
	hopRollback    = "rollback"
	hopSame        = "same"
	hopHistory     = "history"
)

var knownHops = []string{hopConsecutive, hopSkip, hopRollback, hopSame, hopHistory}

// An upgradePath is the two or more releases that a cell goes through, as indexes into Matrix.Releases.
type upgradePath []int

func (p upgradePath) first() int     { return p[0] }
func (p upgradePath) last() int      { return p[len(p)-1] }
func (p upgradePath) between() []int { return p[1 : len(p)-1] }

// upgradePaths returns the paths that the matrix's hops ask for.
func (m *Matrix) upgradePaths() []upgradePath {
	var paths []upgradePath
	var history upgradePath
	for from := range m.Releases {
		for to := range m.Releases {
			if slices.Contains(m.Hops, hopBetween(from, to)) {
				paths = append(paths, upgradePath{from, to})
			}
		}
		history = append(history, from)
	}
	// The history of two releases is their consecutive hop, which is not played twice.
	isDuplicate := len(history) == 2 && slices.Contains(m.Hops, hopConsecutive)
	if slices.Contains(m.Hops, hopHistory) && len(history) >= 2 && !isDuplicate {
		paths = append(paths, history)
	}
	return paths
}

// hopBetween names the hop between two releases, given by index. It returns "" for going back by more than one release.
func hopBetween(from, to int) string {
	switch {
	case to == from-1:
		return hopRollback
	case to == from:
		return hopSame
	case to == from+1:
		return hopConsecutive
	case to > from+1:
		return hopSkip
	}
	return ""
}

// Cell is one run of a matrix.
type Cell struct {
	result.Cell
	// Scenario has the cell's releases bound to it.
	Scenario harness.Scenario
	Seed     int64
}

// Cells returns the cells of one scenario, in an order that depends on the file alone.
func (m *Matrix) Cells(s harness.Scenario) (cells []Cell, err error) {
	startsOld := indexOfOperator(slices.Concat(s.Setup, s.Steps), "old") >= 0
	startsNew := indexOfOperator(s.Steps, "new") >= 0
	if !startsOld || !startsNew {
		return nil, fmt.Errorf("%s: scenario %q must start the releases old and then new, or its cells would all be the same", m.document.Place("scenarios"), s.Name)
	}
	versions := m.Kubernetes
	if versions == nil {
		versions = []string{""}
	}
	for _, path := range m.upgradePaths() {
		for _, version := range versions {
			for seed := range int64(max(m.Seeds, 1)) {
				cells = append(cells, m.newCell(s, path, version, seed))
			}
		}
	}
	return cells, nil
}

// indexOfOperator returns the index of the first step that starts the named release, or -1.
func indexOfOperator(steps []harness.Step, name string) int {
	return slices.IndexFunc(steps, func(step harness.Step) bool { return step.Operator == name })
}

func (m *Matrix) newCell(s harness.Scenario, path upgradePath, kubernetes string, seed int64) Cell {
	position := result.Cell{
		From:       m.labels[path.first()],
		To:         m.labels[path.last()],
		Kubernetes: kubernetes,
		Row:        path.first(),
		Column:     path.last(),
	}
	if len(path.between()) > 0 {
		// The whole history gets a column of its own, after those of the releases.
		position.To = "each up to " + position.To
		position.Column = len(m.Releases)
	}
	position.Dir = folderName(fmt.Sprintf("%s %s %s %s %d", s.Name, position.From, position.To, kubernetes, seed))
	return Cell{Cell: position, Scenario: m.bind(s, path), Seed: seed}
}

var unsafeInName = regexp.MustCompile(`[^\w.-]+`)

// folderName makes a title safe as a file name. A hash of the title keeps apart those that would then be equal.
func folderName(title string) string {
	safe := strings.Trim(unsafeInName.ReplaceAllString(title, "_"), ".")
	return fmt.Sprintf("%.120s-%.3x", safe, sha256.Sum256([]byte(title)))
}

// bind returns the scenario with the ends of the path as its releases old and new.
// Each release in between gets a step of its own, just before the first step that brings in new.
func (m *Matrix) bind(s harness.Scenario, path upgradePath) harness.Scenario {
	releases := map[string]string{}
	maps.Copy(releases, s.Releases)
	releases["old"] = m.Releases[path.first()]
	releases["new"] = m.Releases[path.last()]
	var added []harness.Step
	for _, i := range path.between() {
		name := "via-" + m.labels[i]
		releases[name] = m.Releases[i]
		added = append(added, harness.Step{Operator: name})
	}
	at := slices.IndexFunc(s.Steps, func(step harness.Step) bool { return step.Operator == "new" || step.Helm == "new" })
	s.Releases = releases
	s.Steps = slices.Concat(s.Steps[:at], added, s.Steps[at:])
	return s
}
