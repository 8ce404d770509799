package invariant

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// expectations judges what the expect steps found. A run that did not reach one of them has a doubt of its own.
func expectations(t *timeline.Timeline, _ trace.Invariant, f *findings) {
	reached := false
	for at, e := range t.Events {
		seen := e.Expectation
		if seen == nil {
			continue
		}
		reached = true
		switch {
		case seen.Met:
		case seen.Absent && !seen.Exists:
			// A misspelt name must not pass.
			f.doubt(fmt.Sprintf("%s does not exist, so it cannot show that %s is absent; to expect no such object, leave out the field", seen.Object, seen.Field))
		default:
			f.violate(result.Violation{Message: unmetText(seen), Details: unmetDetails(t, at), Events: []int{e.Seq}})
		}
	}
	if !reached {
		f.doubt("the run ended before the first expect step")
	}
}

func unmetText(seen *trace.Expectation) string {
	switch {
	case seen.Field == "":
		return seen.Object + " exists, want it absent"
	case !seen.Exists:
		return fmt.Sprintf("%s does not exist, want %s to be %s", seen.Object, seen.Field, seen.Want)
	}
	return fmt.Sprintf("%s: %s is %s, want %s", seen.Object, seen.Field, cmp.Or(seen.Got, "absent"), cmp.Or(seen.Want, "it absent"))
}

func unmetDetails(t *timeline.Timeline, moment int) []string {
	seen := t.Events[moment].Expectation
	when := fmt.Sprintf("event %d", t.Seq(moment))
	step := t.Events[t.StepStart(moment)].Step
	if step != nil && step.Action != "expect" {
		when = fmt.Sprintf("after %s (%s)", strings.TrimSpace(step.Action+" "+step.Target), when)
	}
	if strings.EqualFold(seen.Got, strconv.Quote(seen.Want)) && seen.Want != "" {
		return []string{when, "the field is a string, so write equals: " + seen.Got}
	}
	return []string{when}
}
