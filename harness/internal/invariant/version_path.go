package invariant

import (
	"cmp"
	"fmt"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/profile"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// versionPath judges each distinct hop of each cluster once, at its first restart.
func versionPath(t *timeline.Timeline, _ trace.Invariant, f *findings) {
	doubtUnassignedRestarts(t, f)
	type key struct {
		cluster       timeline.Group
		before, after string
	}
	judged := map[key]bool{}
	for _, r := range t.Restarts {
		h := hopOf(t, r)
		k := key{restartCluster(r), h.before, h.after}
		if h.changed() && !judged[k] {
			judged[k] = true
			judgeHop(t, r, h, f)
		}
	}
}

func judgeHop(t *timeline.Timeline, r *timeline.Restart, h hop, f *findings) {
	subject := fmt.Sprintf("%s: %s to %s", restartCluster(r), cmp.Or(h.before, "latest"), cmp.Or(h.after, "latest"))
	if !h.hasVersions() {
		f.doubt(subject + ": a tag is no version of three numbers")
		return
	}
	forbid := func(reason string) { f.violate(restartViolation(t, subject+" is not permitted: "+reason, nil, r)) }
	rules := t.Profile.Versions
	rule, forbidden := firstRuleFor(h, rules.Forbidden, f)
	if forbidden {
		forbid(rule.Reason)
		return
	}
	crossed := h.minors()
	limit := rules.MinorsUp
	if crossed < 0 {
		crossed = -crossed
		limit = rules.MinorsDown
	}
	if limit > 0 && crossed > limit {
		forbid(fmt.Sprintf("it crosses %d minor releases, and the limit is %d", crossed, limit))
		return
	}
	rule, discouraged := firstRuleFor(h, rules.Discouraged, f)
	if discouraged {
		f.notes = append(f.notes, subject+" is discouraged: "+rule.Reason)
	} else if crossed > 1 {
		f.notes = append(f.notes, subject+" skips a minor release")
	}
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
