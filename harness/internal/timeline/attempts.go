package timeline

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/trace"
)

// Unanswered returns, in order, the attempts that no answer followed.
func Unanswered(events []trace.Event) []trace.Attempt {
	var attempts []trace.Event
	for _, e := range events {
		if e.Attempt != nil {
			attempts = append(attempts, e)
		}
	}
	slices.SortStableFunc(attempts, func(a, b trace.Event) int { return cmp.Compare(a.Rev, b.Rev) })

	var unanswered []trace.Attempt
	answered := map[trace.Attempt]bool{}
	for _, e := range slices.Backward(attempts) {
		a := *e.Attempt
		if a.Answered {
			answered[IdentityOf(a)] = true
		} else if !answered[IdentityOf(a)] {
			unanswered = append(unanswered, a)
		}
	}
	slices.Reverse(unanswered)
	return unanswered
}

// IdentityOf keeps of an attempt what an answer must have in common with it.
func IdentityOf(a trace.Attempt) trace.Attempt {
	return trace.Attempt{By: a.By, Kind: a.Kind, Target: a.Target, Port: a.Port, Request: a.Request}
}

// MayChangeSomething leaves out the calls with which an operator polls: reads, and connections that were turned away.
func MayChangeSomething(c *trace.Call) bool {
	return c.Text != "" && !strings.HasPrefix(c.Text, "GET ") && !strings.HasPrefix(c.Text, "HEAD ")
}
