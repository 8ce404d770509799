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
	restarts := filter(t.Restarts, func(r *timeline.Restart) bool {
		return !isScenarioOnly(r) && !isAllowed(spec.Allow, r.Pod, r.Causes)
	})
	for _, inGroup := range groupBy(restarts, restartGroup) {
		message := fmt.Sprintf("%s: restarted %s", inGroup[0].Pod.Group, joinNames(inGroup, restartName))
		f.violate(restartViolation(t, message, whyStuck(inGroup), inGroup...))
	}
	if !t.Ended {
		return
	}
	isOwed := func(debt timeline.Debt) bool { return !isAllowed(spec.Allow, debt.Pod, debt.Causes) }
	reportDebts(filter(FinalDebts(t), isOwed), f)
	for _, fresh := range timeline.CompareTwins(t) {
		if !fresh.Confirmed && slices.ContainsFunc(fresh.Debts(), isOwed) {
			f.doubt(unconfirmed(fresh))
		}
		doubtUnloaded(fresh, f)
	}
}

// whyStuck says why pods did not come back from their restarts, as far as that is known.
func whyStuck(restarts []*timeline.Restart) []string {
	var reasons []string
	for _, r := range restarts {
		if r.End == timeline.Never && r.Next != nil && r.Next.Pod.Reason != "" {
			reasons = append(reasons, fmt.Sprintf("%s did not come back: %s", r.Pod.Name, r.Next.Pod.Reason))
		}
	}
	return reasons
}

// isScenarioOnly reports whether a restart was the scenario's doing alone.
// A pod that the scenario deleted and that came back different had been owing a restart.
func isScenarioOnly(r *timeline.Restart) bool { return r.Injected && (r.Causes == nil || r.InPlace) }

func restartName(r *timeline.Restart) string {
	if r.InPlace {
		return r.Pod.Name + " (in place)"
	}
	return r.Pod.Name
}

// FinalDebts returns one debt for each pod that owes a restart in the end, that a pause kept from one, or that differs from its twin.
func FinalDebts(t *timeline.Timeline) []timeline.Debt {
	debtor := func(d timeline.Debt) *timeline.Pod { return d.Pod }
	var debts []timeline.Debt
	for _, ofPod := range groupBy(slices.Concat(t.Owed(t.Now()), twinDebts(t)), debtor) {
		debt := timeline.Debt{Pod: ofPod[0].Pod}
		for _, each := range ofPod {
			debt.Causes = append(debt.Causes, each.Causes...)
		}
		debts = append(debts, debt)
	}
	var final []timeline.Debt
	for _, ofPod := range groupBy(slices.Concat(debts, t.HeldBack), debtor) {
		// If a pod has two, the one that a pause held back comes last. It shows what really happened on resuming.
		final = append(final, ofPod[len(ofPod)-1])
	}
	return final
}

func reportDebts(debts []timeline.Debt, f *findings) {
	for _, inGroup := range groupBy(debts, func(d timeline.Debt) timeline.Group { return d.Pod.Group }) {
		var causes []timeline.Cause
		for _, d := range inGroup {
			causes = append(causes, d.Causes...)
		}
		names := joinNames(inGroup, func(d timeline.Debt) string { return d.Pod.Name })
		f.violate(result.Violation{
			Message: fmt.Sprintf("%s: left owing a restart: %s", inGroup[0].Pod.Group, names),
			Changes: describeChanges(causes),
		})
	}
}

// isAllowed reports whether the allow list names the pod, or every one of the causes.
func isAllowed(allow []string, pod *timeline.Pod, causes []timeline.Cause) bool {
	if allowsPod(allow, pod) {
		return true
	}
	for _, cause := range causes {
		// A config key is allowed through the template field that holds its digest.
		if !allowsField(allow, cmp.Or(cause.DigestField, cause.Path)) {
			return false
		}
	}
	return len(causes) > 0
}

func allowsPod(allow []string, pod *timeline.Pod) bool {
	for _, entry := range allow {
		if isField(entry) {
			continue
		}
		for _, name := range []string{pod.Group.Component, pod.Name, pod.Namespace + "/" + pod.Name} {
			if matches(entry, name) {
				return true
			}
		}
	}
	return false
}

func allowsField(allow []string, field string) bool {
	return slices.ContainsFunc(allow, func(entry string) bool { return isField(entry) && timeline.Within(field, entry) })
}

// isField reports whether an entry of an allow list is a template field, and not a pattern for pods.
func isField(entry string) bool {
	return strings.HasPrefix(entry, "spec.") || strings.HasPrefix(entry, "metadata.")
}

// matches reports whether a name matches a shell pattern. A malformed pattern matches nothing.
func matches(pattern, name string) bool {
	matched, err := path.Match(pattern, name)
	return err == nil && matched
}
