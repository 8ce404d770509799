package harness

import (
	"context"
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/rolldrill/rolldrill/harness/internal/invariant"
	"github.com/rolldrill/rolldrill/harness/internal/partition"
	"github.com/rolldrill/rolldrill/harness/internal/plan"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// Division says which clusters of a fleet to play. See docs/shards.md.
type Division struct {
	// Shard counts from 1 to Shards.
	Shard, Shards int
	// ByShape plays one of the clusters that differ only in name and namespace, and lets it stand for the others.
	ByShape bool
}

// Part is the preflight of some clusters of a fleet.
type Part struct {
	// Scenario is nil if the shard has no cluster.
	Scenario *Scenario
	// Digests identify the fleet, the profile and each release, by a name for people. The shards of one preflight have the same.
	Digests map[string]string
}

// Divide is Validate for the Preflight of a Fleet, but also returns a part of it.
// Clusters that refer to each other stay together, and so do all if a chart holds one.
func (s Scenario) Divide(ctx context.Context, d Division, options Options) (Part, error) {
	if s.origin.Preflight == nil || s.origin.Preflight.Part != nil {
		return Part{}, errors.New("only the preflight of a whole fleet can be divided")
	}
	if d.Shard < 1 || d.Shard > d.Shards {
		return Part{}, fmt.Errorf("there is no shard %d of %d; shards count from 1", d.Shard, d.Shards)
	}
	p, err := newPlan(ctx, s, options)
	if err != nil {
		return Part{}, err
	}
	fleet, err := p.Fleet(s.origin.Dump)
	if err != nil {
		return Part{}, err
	}
	digests, err := s.digests(p, fleet)
	if err != nil {
		return Part{}, err
	}
	inCharts := p.ChartClusters()
	fleet.Objects, fleet.Indivisible = slices.Concat(fleet.Objects, inCharts), inCharts != nil
	selected := fleet.Select(d.Shard, d.Shards, d.ByShape)
	switch {
	case selected.Clusters == 0:
		return Part{}, errors.New("the scenario has no fleet to divide")
	case selected.Played == nil:
		return Part{Digests: digests}, nil
	case fleet.Indivisible:
		s.notes = append(slices.Clip(s.notes), "a chart holds a cluster, so the fleet was not divided: the first shard plays all of it")
	default:
		s = s.reducedTo(selected)
	}
	s.origin.Preflight = &trace.Preflight{StartSeconds: s.origin.Preflight.StartSeconds, Part: &selected.Part}
	return Part{Scenario: &s, Digests: digests}, nil
}

// reducedTo leaves out the objects and the unready pods that a part lacks.
func (s Scenario) reducedTo(part partition.Part) Scenario {
	whole := s.origin.Dump
	s.origin.Dump = whole.Only(part.Keep, part.Unready)
	s.Steps = slices.DeleteFunc(slices.Clone(s.Steps), func(step Step) bool {
		return step.Fault != nil && slices.Contains(whole.Unready, step.Fault.Unready) && !slices.Contains(part.Unready, step.Fault.Unready)
	})
	return s
}

// digestRounds make it slow to guess, from its digest, at a password in a fleet or in a chart's values.
const digestRounds = 100_000

func (s Scenario) digests(p *plan.Plan, fleet partition.Fleet) (map[string]string, error) {
	profile, err := json.Marshal(p.Profile)
	if err != nil {
		return nil, err
	}
	inputs := map[string]string{"profile": string(profile), "fleet": fleet.Digest()}
	for name, ref := range s.Releases {
		content, err := p.ReleaseDigest(name)
		if err != nil {
			return nil, err
		}
		inputs[name+" release"] = content + ref
	}
	digests := map[string]string{}
	for name, text := range inputs {
		sum, err := pbkdf2.Key(sha256.New, text, []byte("rolldrill shard digest"), digestRounds, sha256.Size)
		if err != nil {
			return nil, err
		}
		digests[name] = hex.EncodeToString(sum)
	}
	return digests, nil
}

// CheckShards judges the saved traces of a preflight's shards as one run, which has no timeline.
// It does not pass if an error is among them, or unless they have each cluster of the fleet once.
// The caller must see to it that their Digests and their options were the same.
func CheckShards(traces iter.Seq2[*trace.Trace, error]) result.Run {
	return invariant.JudgeShards(traces)
}
