package invariant

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/profile"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// A hop is a restart's change of the product's image tag. from and to are nil for a tag that is no full version.
type hop struct {
	before, after string
	from, to      *semver.Version
}

func hopOf(t *timeline.Timeline, r *timeline.Restart) hop {
	before, after := t.Images(r)
	h := hop{before: imageTag(before), after: imageTag(after)}
	h.from, h.to = release(h.before), release(h.after)
	return h
}

// release ignores a suffix, which would exempt a version from every constraint.
func release(tag string) *semver.Version {
	number, _, _ := strings.Cut(strings.TrimPrefix(tag, "v"), "-")
	v, _ := semver.StrictNewVersion(number)
	return v
}

func (h hop) changed() bool { return h.before != h.after }

// minors is the least number of minor releases that the hop crosses, and negative on the way down.
func (h hop) minors() int {
	if h.to.LessThan(h.from) {
		return -hop{from: h.to, to: h.from}.minors()
	}
	if majors := h.to.Major() - h.from.Major(); majors > 0 {
		return int(majors + h.to.Minor())
	}
	return int(h.to.Minor() - h.from.Minor())
}

// reason returns that of the first rule that covers the hop.
func (h hop) reason(rules []profile.Hop, f *findings) (string, bool) {
	for _, rule := range rules {
		from, fromErr := semver.NewConstraint(cmp.Or(rule.From, "*"))
		to, toErr := semver.NewConstraint(cmp.Or(rule.To, "*"))
		if err := cmp.Or(fromErr, toErr); err != nil {
			f.doubt("the profile's versions: " + err.Error())
		} else if from.Check(h.from) && to.Check(h.to) {
			return rule.Reason, true
		}
	}
	return "", false
}

func versionPath(t *timeline.Timeline, _ trace.Invariant, f *findings) {
	doubtStrays(t, f)
	type key struct {
		cluster       timeline.Group
		before, after string
	}
	for _, same := range groupBy(t.Restarts, func(r *timeline.Restart) key {
		h := hopOf(t, r)
		return key{r.Pod.Group.Whole(), h.before, h.after}
	}) {
		h, rules := hopOf(t, same[0]), t.Profile.Versions
		subject := fmt.Sprintf("%s: %s to %s", same[0].Pod.Group.Whole(), cmp.Or(h.before, "latest"), cmp.Or(h.after, "latest"))
		if !h.changed() {
			continue
		}
		if h.from == nil || h.to == nil {
			f.doubt(subject + ": a tag is no version of three numbers")
			continue
		}
		reason, forbidden := h.reason(rules.Forbidden, f)
		limit, crossed := rules.MinorsUp, h.minors()
		if crossed < 0 {
			limit, crossed = rules.MinorsDown, -crossed
		}
		if !forbidden && limit > 0 && crossed > limit {
			reason, forbidden = fmt.Sprintf("it crosses %d minor releases, and the limit is %d", crossed, limit), true
		}
		if forbidden {
			f.violate(witness(t, subject+" is not permitted: "+reason, nil, same[0]))
		} else if reason, discouraged := h.reason(rules.Discouraged, f); discouraged {
			f.notes = append(f.notes, subject+" is discouraged: "+reason)
		} else if crossed > 1 {
			f.notes = append(f.notes, subject+" skips a minor release")
		}
	}
}
