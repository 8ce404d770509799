package invariant

import (
	"cmp"
	"fmt"

	"github.com/rolldrill/rolldrill/harness/internal/finding"
	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/profile"
	"github.com/rolldrill/rolldrill/harness/trace"
)

func versionPath(t *timeline.Timeline, _ trace.Invariant, f *findings) {
	doubtUnassignedRestarts(t, f)
	for _, h := range judgeHops(t, f) {
		subject := fmt.Sprintf("%s: %s to %s", restartCluster(h.Restart), h.From, h.To)
		switch {
		case h.Unreadable:
			f.doubt(subject + ": a tag is no version of three numbers")
		case h.Forbidden != "":
			f.violate(restartViolation(t, subject+" is not permitted: "+h.Forbidden, nil, h.Restart))
		case h.Discouraged != "":
			f.notes = append(f.notes, subject+" is discouraged: "+h.Discouraged)
		case skipsMinor(hopOf(t, h.Restart)):
			f.notes = append(f.notes, subject+" skips a minor release")
		}
	}
}

func skipsMinor(h hop) bool { return h.minors() > 1 || h.minors() < -1 }

// judgeHops applies the profile's rules to each distinct hop of each cluster once, at its first restart.
func judgeHops(t *timeline.Timeline, f *findings) []finding.Hop {
	type key struct {
		cluster       timeline.Group
		before, after string
	}
	judged := map[key]bool{}
	var hops []finding.Hop
	for _, r := range t.Restarts {
		h := hopOf(t, r)
		k := key{restartCluster(r), h.before, h.after}
		if !h.changed() || judged[k] {
			continue
		}
		judged[k] = true
		found := finding.Hop{Restart: r, From: tagName(h.before), To: tagName(h.after), Unreadable: !h.hasVersions()}
		if h.hasVersions() {
			rules := t.Profile.Versions
			found.Forbidden = whyForbidden(h, rules, f)
			found.NoWayBack = whyForbidden(hop{from: h.to, to: h.from}, rules, f)
			if rule, discouraged := firstRuleFor(h, rules.Discouraged, f); discouraged {
				found.Discouraged = cmp.Or(rule.Reason, noReason)
			}
		}
		hops = append(hops, found)
	}
	return hops
}

const noReason = "the profile says so"

// whyForbidden returns "" for a hop that is permitted.
func whyForbidden(h hop, rules *profile.Versions, f *findings) string {
	rule, forbidden := firstRuleFor(h, rules.Forbidden, f)
	if forbidden {
		return cmp.Or(rule.Reason, noReason)
	}
	crossed := h.minors()
	limit := rules.MinorsUp
	if crossed < 0 {
		crossed = -crossed
		limit = rules.MinorsDown
	}
	if limit > 0 && crossed > limit {
		return fmt.Sprintf("it crosses %d minor releases, and the limit is %d", crossed, limit)
	}
	return ""
}

// firstRuleFor returns the first rule that covers a hop. It adds a doubt for each malformed rule before that.
func firstRuleFor(h hop, rules []profile.Hop, f *findings) (profile.Hop, bool) {
	for _, rule := range rules {
		covered, err := h.coveredBy(rule)
		if err != nil {
			f.doubt("the profile's versions: " + err.Error())
		} else if covered {
			return rule, true
		}
	}
	return profile.Hop{}, false
}
