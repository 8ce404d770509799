// Package baseline compares runs with those of an earlier result.json, and excuses the failures that are not new.
package baseline

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/reports"
)

const (
	// reason is given to each invariant that is excused.
	reason = "it fails in the same way in the baseline"
	// maxListed is how many new entries are spelled out, and how many that have gone.
	maxListed = 20
)

// Baseline is the runs of an earlier result.
type Baseline struct{ runs []result.Run }

// Load reads a result.json.
func Load(file string) (*Baseline, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, err
	}
	var report reports.Report
	if err := json.Unmarshal(data, &report); err != nil {
		return nil, fmt.Errorf("it is no result.json: line %d: %w", lineOf(err, data), err)
	}
	if report.Runs == nil || slices.ContainsFunc(report.Runs, func(run result.Run) bool { return !isVerdict(run.Verdict) }) {
		return nil, errors.New(`it is no result.json: want "runs", each with a "verdict"`)
	}
	for i, run := range report.Runs {
		if slices.ContainsFunc(run.Invariants, func(inv result.Invariant) bool { return inv.Name == "" || !isVerdict(inv.Verdict) }) {
			return nil, fmt.Errorf("it is no result.json: in run %d, an invariant lacks its name or its verdict", i+1)
		}
	}
	return &Baseline{report.Runs}, nil
}

func isVerdict(v result.Verdict) bool {
	return v == result.Pass || v == result.Fail || v == result.Inconclusive
}

// lineOf returns the line of a text at which decoding it as JSON failed.
func lineOf(err error, data []byte) int {
	var offset int64
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset = syntax.Offset
	} else if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		offset = mismatch.Offset
	}
	return 1 + bytes.Count(data[:min(offset, int64(len(data)))], []byte("\n"))
}

// Excuse marks, in place, each failed invariant whose violations are all in the baseline.
// It returns remarks that say what is new and what has gone.
func (b *Baseline) Excuse(runs []result.Run) []string {
	var added, gone, unmatched []string
	known := 0
	for _, title := range titles(runs) {
		now, before := runsCalled(title, runs), runsCalled(title, b.runs)
		if before == nil {
			unmatched = append(unmatched, "The baseline has no run of "+title+".")
		}
		earlier := entriesOf(before...)
		for _, run := range now {
			entries := entriesOf(run)
			fresh := without(entries, earlier)
			unknown := newlyStoodFor(run, before)
			if unknown == nil {
				excuse(run, fresh)
			} else {
				unmatched = append(unmatched, fmt.Sprintf("Nothing is excused: the baseline does not show the same for the clusters that were not played, such as %s.", unknown[0]))
			}
			added = append(added, describe("New in "+title, fresh)...)
			known += len(entries) - len(fresh)
		}
		gone = append(gone, describe("Gone from "+title, goneFrom(now, earlier))...)
	}
	notPlayed := slices.DeleteFunc(titles(b.runs), func(title string) bool { return runsCalled(title, runs) != nil })
	if len(notPlayed) > 0 {
		unmatched = append(unmatched, fmt.Sprintf("Not played, of the baseline's %d runs: %d, such as %s.", len(titles(b.runs)), len(notPlayed), notPlayed[0]))
	}
	added, gone = distinct(added), distinct(gone)
	summary := fmt.Sprintf("Violations and findings against the baseline: %d new, %d known, %d gone.", len(added), known, len(gone))
	return slices.Concat([]string{summary}, some(added), some(gone), some(unmatched))
}

// excuse marks the failed invariants of a run that have no violation among its new entries.
func excuse(run result.Run, fresh []entry) {
	for i, inv := range run.Invariants {
		hasNew := slices.ContainsFunc(fresh, func(e entry) bool { return e.violates(inv) })
		if inv.Verdict == result.Fail && len(inv.Violations) > 0 && !hasNew && inv.Accepted == "" {
			run.Invariants[i].Accepted = reason
		}
	}
}

// newlyStoodFor returns the clusters that a run did not play, unless the same cluster stood for them in an earlier run.
// They have no violations of their own to compare, so they could be new and still be excused.
func newlyStoodFor(run result.Run, before []result.Run) []string {
	if run.Coverage == nil || run.Verdict != result.Fail {
		return nil
	}
	var clusters []string
	for _, shape := range run.Coverage.Shapes {
		known := map[string]bool{}
		for _, earlier := range before {
			for _, cluster := range earlier.Coverage.StandsFor(shape.Played) {
				known[cluster] = true
			}
		}
		clusters = append(clusters, slices.DeleteFunc(slices.Clone(shape.StandsFor), func(cluster string) bool { return known[cluster] })...)
	}
	return clusters
}

// goneFrom returns the earlier entries that no run has any more. A run in doubt does not show that anything has gone.
func goneFrom(runs []result.Run, earlier []entry) []entry {
	now := byTopic(entriesOf(runs...))
	return slices.DeleteFunc(slices.Clone(earlier), func(old entry) bool {
		unproven := slices.ContainsFunc(runs, func(run result.Run) bool { return !wouldShow(run, old) })
		return unproven || slices.ContainsFunc(now[old.topic], func(e entry) bool { return e.covers(old) || old.covers(e) })
	})
}

// wouldShow reports whether a run has judged, free of doubt, what an entry is about.
// One that did not play every cluster may lack the entry's.
func wouldShow(run result.Run, e entry) bool {
	if run.Coverage != nil && run.Coverage.Played < run.Coverage.Clusters {
		return false
	}
	if e.invariant == "" {
		return run.AllDoubts() == nil
	}
	return len(run.Doubts) == 0 && slices.ContainsFunc(run.Invariants, func(inv result.Invariant) bool {
		return inv.Title() == e.invariant && inv.Verdict != result.Inconclusive && len(inv.Doubts) == 0
	})
}

// titles has each title of some runs once.
func titles(runs []result.Run) []string {
	var all []string
	for _, run := range runs {
		all = append(all, run.Title())
	}
	return distinct(all)
}

func runsCalled(title string, runs []result.Run) []result.Run {
	var found []result.Run
	for _, run := range runs {
		if run.Title() == title {
			found = append(found, run)
		}
	}
	return found
}

func describe(prefix string, entries []entry) []string {
	var lines []string
	for _, e := range entries {
		lines = append(lines, prefix+": "+e.text)
	}
	return lines
}

func distinct(texts []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(texts, func(text string) bool {
		repeated := seen[text]
		seen[text] = true
		return repeated
	})
}

func some(lines []string) []string {
	if len(lines) <= maxListed {
		return lines
	}
	return append(lines[:maxListed], fmt.Sprintf("There are %d more like the last.", len(lines)-maxListed))
}
