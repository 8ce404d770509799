package invariant

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/doubt"
	"github.com/rolldrill/rolldrill/harness/internal/harmless"
	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// attemptDoubts returns one doubt for each group of like attempts that got no answer and are not harmless.
// It covers all steps, since a program that is held up in setup or in the epilogue proves nothing there either.
func attemptDoubts(tr *trace.Trace) []string {
	harmful := filter(timeline.Unanswered(tr.Events), func(a trace.Attempt) bool { return !a.Harmless && !harmless.Covers(tr.Profile.Harmless, a) })
	var doubts []string
	for _, group := range groupBy(harmful, likeness) {
		doubts = append(doubts, describeAttempts(group))
	}
	return doubts
}

// likeness keeps of an attempt what does not differ from tenant to tenant.
func likeness(a trace.Attempt) trace.Attempt {
	like := trace.Attempt{By: a.By, Kind: a.Kind, Port: a.Port, Request: a.Request, Version: a.Version}
	switch {
	case a.Kind == trace.AttemptCall && a.Request != "":
		like.Request = "any"
	case a.Kind == trace.AttemptExec:
		like.Request, _, _ = strings.Cut(a.Request, " ")
	case a.Kind == trace.AttemptLookup:
		labels := strings.Split(harmless.HostName(a.Target), ".")
		// The first label is left out, and all but the last two of the others.
		like.Target = strings.Join(labels[max(1, len(labels)-2):], ".")
	case harmless.IsOutsideDial(a):
		like.Target = "outside"
	}
	return like
}

// describeAttempts says in its first line who tried what, and in the others what to do about it.
func describeAttempts(group []trace.Attempt) string {
	first := group[0]
	targets := doubt.NameSome(distinct(group, func(a trace.Attempt) string { return a.Target }))
	request := doubt.NameSome(distinct(group, func(a trace.Attempt) string { return strconv.Quote(a.Request) }))
	if targets != "" {
		request += " on " + targets
	}
	times := "once"
	if len(group) > 1 {
		times = fmt.Sprint(len(group), " times")
	}

	var tried, remedy string
	switch first.Kind {
	case trace.AttemptDial:
		tried = fmt.Sprintf("dialled %s on port %d %s, and nothing answers there", targets, first.Port, times)
		remedy = answerStanza(group)
	case trace.AttemptCall:
		tried = fmt.Sprintf("sent %s, port %d, %s, and no answer is known", request, first.Port, times)
		if first.Request != "" {
			// A harmless entry would cover every other request on that port too.
			return fmt.Sprintf("%s %s.\n%s", first.By, tried, strings.TrimSpace(answerStanza(group)))
		}
		tried = fmt.Sprintf("connected to %s on port %d %s, and sent no HTTP request", targets, first.Port, times)
		remedy = "Another protocol needs a model in Go, and a client that verifies TLS needs the profile's certificate (docs/answers.md). "
	case trace.AttemptLookup:
		tried = fmt.Sprintf("looked up %s %s, and no such name resolves", targets, times)
		remedy = "Apply the Service that it looks for, if there is one. "
	case trace.AttemptExec:
		tried = fmt.Sprintf("tried %s %s, and no container is there to answer", request, times)
		remedy = answerStanza(group)
	case trace.AttemptForbidden:
		tried = fmt.Sprintf("tried %s %s, and RBAC forbids it", request, times)
		remedy = "Grant that in the release's manifests. "
	case trace.AttemptUnserved:
		tried = fmt.Sprintf("tried %s %s, and the API server does not serve %s of it", request, times, cmp.Or(first.Version, "that version"))
		remedy = "Apply its CRD in setup, or choose a Kubernetes version that has it. "
	default:
		return fmt.Sprintf("%s made an attempt of the kind %q %s, which this rolldrill does not know", first.By, first.Kind, times)
	}
	return fmt.Sprintf("%s %s.\n%sIf it does all its work without an answer, add this to the profile:\nharmless:\n  - %s",
		first.By, tried, remedy, strings.Join(harmlessEntries(group), "\n  - "))
}

// distinct returns the texts of some items, sorted and without repeats or empty ones.
func distinct[T any](items []T, text func(T) string) []string {
	var texts []string
	for _, item := range items {
		texts = append(texts, text(item))
	}
	slices.Sort(texts)
	return filter(slices.Compact(texts), func(text string) bool { return text != "" })
}
