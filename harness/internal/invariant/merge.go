package invariant

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/rolldrill/rolldrill/harness/internal/finding"
	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// A merger adds up the shards of a preflight. It keeps no trace, so it needs the memory of only one.
type merger struct {
	// run has no Coverage until the first shard has been added.
	run     result.Run
	reports []finding.Report
	// doubts are about the set of shards, and not about what happened in one.
	doubts []string
	// covered has the clusters so far. commonPods has the restarted pods of no shard's own cluster, which each shard may have.
	covered, commonPods map[string]bool
}

// JudgeShards gives the verdicts that the traces of a preflight's shards support together. Each error among them becomes a doubt.
func JudgeShards(traces iter.Seq2[*trace.Trace, error]) result.Run {
	m := &merger{covered: map[string]bool{}, commonPods: map[string]bool{}}
	for tr, err := range traces {
		if err == nil {
			err = m.add(tr)
		}
		if err != nil {
			m.doubts = append(m.doubts, err.Error())
		}
	}
	if m.run.Coverage == nil {
		run := result.Unplayed("preflight", nil, errors.New("no shard has a trace"))
		run.Doubts = append(m.doubts, run.Doubts...)
		return run
	}
	return m.finish()
}

func (m *merger) add(tr *trace.Trace) error {
	part := partOf(tr)
	if part == nil {
		return fmt.Errorf("the trace of %q is not that of a shard", tr.Scenario)
	}
	name := fmt.Sprintf("shard %d of %d", part.Shard, part.Shards)
	t := timeline.Judged(tr)
	shard, report := judgeInvariants(tr, t)
	if m.run.Coverage == nil {
		m.begin(shard)
	}
	sameInvariants := slices.EqualFunc(m.run.Invariants, shard.Invariants, func(a, b result.Invariant) bool { return a.Title() == b.Title() })
	if part.Shards != m.run.Coverage.Shards || part.Clusters != m.run.Coverage.Clusters || !sameInvariants {
		return fmt.Errorf("%s belongs to another preflight", name)
	}
	if err := m.cover(part); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	m.reports = append(m.reports, report)
	for _, doubt := range shard.Doubts {
		m.run.Doubts = append(m.run.Doubts, name+": "+doubt)
	}
	for i, inv := range shard.Invariants {
		sum := &m.run.Invariants[i]
		sum.Violations, sum.Doubts = append(sum.Violations, inv.Violations...), appendNew(sum.Doubts, inv.Doubts)
	}
	m.run.Notes = appendNew(m.run.Notes, shard.Notes)
	m.run.Upgrade = cmp.Or(m.run.Upgrade, shard.Upgrade)
	m.run.Rehearsal = mergeRehearsals(m.run.Rehearsal, shard.Rehearsal)
	m.addClusters(part, shard, t)
	return nil
}

// begin takes from the first shard what all have in common.
func (m *merger) begin(shard result.Run) {
	m.run = result.Run{
		Scenario: shard.Scenario, Releases: shard.Releases, Seed: shard.Seed, Invariants: []result.Invariant{}, Restarts: []result.Restart{},
		Coverage: &result.Coverage{Shards: shard.Coverage.Shards, Clusters: shard.Coverage.Clusters},
	}
	for _, inv := range shard.Invariants {
		inv.Violations, inv.Doubts = []result.Violation{}, nil
		m.run.Invariants = append(m.run.Invariants, inv)
	}
}

// cover counts a shard's clusters, unless another shard has one of them.
func (m *merger) cover(part *trace.Part) error {
	clusters := slices.Clone(part.Played)
	for _, played := range part.Played {
		clusters = append(clusters, part.StandFor[played]...)
	}
	for _, cluster := range clusters {
		if m.covered[cluster] {
			return fmt.Errorf("another shard has %s too", cluster)
		}
	}
	for _, cluster := range clusters {
		m.covered[cluster] = true
	}
	return nil
}

// addClusters adds a shard's restarts, tenants and shapes.
func (m *merger) addClusters(part *trace.Part, shard result.Run, t *timeline.Timeline) {
	c := m.run.Coverage
	c.Runs++
	c.Played += shard.Coverage.Played
	c.Restarts += shard.Coverage.Restarts
	c.Shapes = append(c.Shapes, shard.Coverage.Shapes...)
	var commonPods []string
	for i, r := range shard.Restarts {
		pod := r.Namespace + "/" + r.Pod
		isOwn := slices.Contains(part.Played, restartCluster(t.Restarts[i]).String())
		if !isOwn && m.commonPods[pod] {
			c.Restarts--
			continue
		}
		if !isOwn {
			commonPods = append(commonPods, pod)
		}
		m.run.Restarts = append(m.run.Restarts, r)
	}
	for _, pod := range commonPods {
		m.commonPods[pod] = true
	}
	for _, tenant := range shard.Tenants {
		isOwn := slices.Contains(part.Played, tenant.Name())
		if isOwn || !slices.ContainsFunc(m.run.Tenants, func(other result.Tenant) bool { return other.Name() == tenant.Name() }) {
			m.run.Tenants = append(m.run.Tenants, tenant)
		}
	}
}

func (m *merger) finish() result.Run {
	run, c := m.run, m.run.Coverage
	c.Covered = len(m.covered)
	if c.Covered != c.Clusters && m.doubts == nil {
		m.doubts = []string{fmt.Sprintf("the shards have %d of the fleet's %d clusters", c.Covered, c.Clusters)}
	}
	run.Doubts = slices.Concat(m.doubts, run.Doubts)
	slices.SortFunc(c.Shapes, func(a, b result.Shape) int { return cmp.Compare(a.Played, b.Played) })
	slices.SortFunc(run.Tenants, byTenantName)

	report := finding.Merge(m.reports)
	run.Verdict = (&findings{}).verdict(run.Doubts)
	for i, inv := range run.Invariants {
		f := &findings{violations: inv.Violations, doubts: inv.Doubts}
		// Its violations are groups of findings, which reach across shards.
		if inv.Name == "no-harm" {
			f = &findings{violations: []result.Violation{}}
			noHarm(report, f)
		}
		inv.Violations, inv.Doubts, inv.Verdict = f.violations, f.doubts, f.verdict(run.Doubts)
		run.Invariants[i], run.Verdict = inv, run.Verdict.And(inv.Verdict)
	}
	report.Advise(&run)
	qualify(&run)
	return run
}

// mergeRehearsals returns what holds for both. Either may be nil.
func mergeRehearsals(a, b *result.Rehearsal) *result.Rehearsal {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	both := *a
	both.JobsNotRun = slices.Sorted(slices.Values(appendNew(a.JobsNotRun, b.JobsNotRun)))
	both.LookAheadSeconds = min(a.LookAheadSeconds, b.LookAheadSeconds)
	if a.Rollback != b.Rollback {
		both.Rollback = ""
	}
	return &both
}

// appendNew appends those of some texts that a list does not have yet.
func appendNew(list, texts []string) []string {
	for _, text := range texts {
		if !slices.Contains(list, text) {
			list = append(list, text)
		}
	}
	return list
}
