package invariant

import (
	"fmt"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
)

// unknownWriter stands in messages for a writer whom the trace does not name.
const unknownWriter = timeline.UnknownWriter

func describeRestart(t *timeline.Timeline, r *timeline.Restart) result.Restart {
	return result.Restart{
		Namespace: r.Pod.Namespace,
		Pod:       r.Pod.Name,
		Cluster:   r.Pod.Group.Cluster,
		Component: r.Pod.Group.Component,
		InPlace:   r.InPlace,
		Injected:  r.Injected,
		Event:     t.Seq(r.Down),
		Causes:    causeTexts(r),
		Changes:   describeChanges(r.Causes),
	}
}

// causeTexts returns a line for each cause of a restart. There is always at least one.
func causeTexts(r *timeline.Restart) []string {
	if !hasNewTemplate(r) {
		return []string{describeUnexplained(r)}
	}
	var texts []string
	for _, cause := range r.Causes {
		texts = append(texts, cause.Cause())
	}
	return texts
}

// hasNewTemplate reports whether a restart has causes other than a cut in its workload's size.
func hasNewTemplate(r *timeline.Restart) bool {
	return len(r.Causes) > 0 && r.Causes[0].Path != "spec.replicas"
}

// describeUnexplained says what is known of a restart that no changed field accounts for.
func describeUnexplained(r *timeline.Restart) string {
	switch {
	case r.Exited != "":
		return "its process exited: " + r.Exited
	case r.InPlace:
		return "a container restarted with no template change"
	case r.Pod.DeletedBy != "":
		return "deleted by " + r.Pod.DeletedBy + " with no template change"
	case r.Next == nil:
		return "removed and not replaced"
	}
	return "its workload was recreated, or scaled down and up, with no template change"
}

// describeChanges returns the distinct changes among causes.
func describeChanges(causes []timeline.Cause) []result.Change {
	return timeline.Describe(causes)
}

// restartViolation builds a violation whose events and causes are those of some restarts.
func restartViolation(t *timeline.Timeline, message string, details []string, restarts ...*timeline.Restart) result.Violation {
	v := result.Violation{Message: message, Details: details}
	var causes []timeline.Cause
	for _, r := range restarts {
		v.Events = append(v.Events, t.Seq(r.Down))
		causes = append(causes, r.Causes...)
		if !hasNewTemplate(r) {
			v.Details = append(v.Details, r.Pod.Name+": "+describeUnexplained(r))
		}
	}
	v.Changes = describeChanges(causes)
	return v
}

// tooEarly is the detail for a restart that did not wait for another pod, which was in some state.
func tooEarly(t *timeline.Timeline, r *timeline.Restart, other *timeline.Pod, state string) []string {
	return []string{fmt.Sprintf("%s %s when %s went down (event %d)", other.Name, state, r.Pod.Name, t.Seq(r.Down))}
}

// owingState is, for tooEarly, the state of a pod whose restart never came.
const owingState = "was owing a restart"

// unfinishedState is, for tooEarly, the state of a pod whose restart had not ended by a moment.
func unfinishedState(r *timeline.Restart, moment int) string {
	if r.Down > moment {
		return "had yet to restart"
	}
	return "was still down"
}

// joinNames lists items by name, with commas between them.
func joinNames[T any](items []T, name func(T) string) string {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = name(item)
	}
	return strings.Join(names, ", ")
}
