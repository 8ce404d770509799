package invariant

import (
	"cmp"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/profile"
)

// hop is a restart's change of the product's image tag.
type hop struct {
	before, after string
	// from and to are the tags as versions. Each is nil for a tag that is no version of three numbers.
	from, to *semver.Version
}

func hopOf(t *timeline.Timeline, r *timeline.Restart) hop { return hopBetween(t.Images(r)) }

// owedHop returns the change of the product's tag that a pod owes in the end, or the zero value.
func owedHop(t *timeline.Timeline, debt timeline.Debt) hop {
	for _, cause := range debt.Causes {
		if strings.HasSuffix(cause.Path, ".image") && cause.Old == t.ImageOf(debt.Pod, t.Now()) {
			return hopBetween(cause.Old, cause.New)
		}
	}
	return hop{}
}

func hopBetween(oldImage, newImage string) hop {
	before, after := imageTag(oldImage), imageTag(newImage)
	return hop{before: before, after: after, from: parseTag(before).release(), to: parseTag(after).release()}
}

// betweenLines returns the hop between the minor versions of the tags, which even one such as 3.3-latest has.
func (h hop) betweenLines() hop {
	h.from, h.to = parseTag(h.before).line(), parseTag(h.after).line()
	return h
}

func (h hop) changed() bool     { return h.before != h.after }
func (h hop) hasVersions() bool { return h.from != nil && h.to != nil }

// minors is the least number of minor releases that the hop crosses. It is negative for a downgrade.
func (h hop) minors() int {
	if h.to.LessThan(h.from) {
		return -minorsBetween(h.to, h.from)
	}
	return minorsBetween(h.from, h.to)
}

// minorsBetween counts each new major release as one, since it cannot know how many minors the old one had.
func minorsBetween(older, newer *semver.Version) int {
	majors := newer.Major() - older.Major()
	if majors > 0 {
		return int(majors + newer.Minor())
	}
	return int(newer.Minor() - older.Minor())
}

// coveredBy reports whether both versions meet a rule's constraints.
func (h hop) coveredBy(rule profile.Hop) (bool, error) {
	from, err := semver.NewConstraint(cmp.Or(rule.From, "*"))
	if err != nil {
		return false, err
	}
	to, err := semver.NewConstraint(cmp.Or(rule.To, "*"))
	if err != nil {
		return false, err
	}
	return from.Check(h.from) && to.Check(h.to), nil
}
