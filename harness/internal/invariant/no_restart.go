package invariant

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

func noRestart(t *timeline.Timeline, spec trace.Invariant, f *findings) {
	restarts := slices.DeleteFunc(slices.Clone(t.Restarts), func(r *timeline.Restart) bool {
		// A pod that the scenario deleted and that came back different was owing a restart.
		return r.Injected && (r.Causes == nil || r.InPlace) || allowed(spec.Allow, r.Pod, r.Causes)
	})
	for _, group := range groupBy(restarts, func(r *timeline.Restart) timeline.Group { return r.Pod.Group }) {
		names := list(group, func(r *timeline.Restart) string {
			if r.InPlace {
				return r.Pod.Name + " (in place)"
			}
			return r.Pod.Name
		})
		f.violate(witness(t, fmt.Sprintf("%s: restarted %s", group[0].Pod.Group, names), nil, group...))
	}
	if t.Ended {
		debts := groupBy(append(t.Owed(t.Now()), t.HeldBack...), func(d timeline.Debt) *timeline.Pod { return d.Pod })
		var owed []timeline.Debt
		for _, same := range debts {
			if d := same[len(same)-1]; !allowed(spec.Allow, d.Pod, d.Causes) {
				owed = append(owed, d)
			}
		}
		reportDebts(owed, f)
	}
}

func reportDebts(debts []timeline.Debt, f *findings) {
	for _, group := range groupBy(debts, func(d timeline.Debt) timeline.Group { return d.Pod.Group }) {
		var causes []timeline.Cause
		for _, d := range group {
			causes = append(causes, d.Causes...)
		}
		names := list(group, func(d timeline.Debt) string { return d.Pod.Name })
		f.violate(result.Violation{Message: fmt.Sprintf("%s: left owing a restart: %s", group[0].Pod.Group, names), Changes: changes(causes)})
	}
}

// allowed reports whether the list names the pod, or every one of the causes.
func allowed(allow []string, pod *timeline.Pod, causes []timeline.Cause) bool {
	for _, pattern := range allow {
		for _, name := range []string{pod.Group.Component, pod.Name, pod.Namespace + "/" + pod.Name} {
			if matched, _ := path.Match(pattern, name); matched && !isField(pattern) {
				return true
			}
		}
	}
	return causes != nil && !slices.ContainsFunc(causes, func(c timeline.Cause) bool {
		return !slices.ContainsFunc(allow, func(field string) bool {
			return isField(field) && timeline.Within(cmp.Or(c.DigestField, c.Path), field)
		})
	})
}

func isField(pattern string) bool {
	return strings.HasPrefix(pattern, "spec.") || strings.HasPrefix(pattern, "metadata.")
}
