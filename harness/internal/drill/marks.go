package drill

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// firstMark describes the first of the later events that leaves a run otherwise than the earlier ones have, or returns "".
func firstMark(earlier, later []trace.Event) string {
	objects, calls := map[string]*trace.Object{}, map[trace.Call]bool{}
	for _, e := range earlier {
		switch {
		case e.Object != nil:
			objects[e.Object.UID] = e.Object
		case e.Call != nil:
			calls[callAsMade(e.Call)] = true
		}
	}
	for _, e := range later {
		switch {
		case e.Doubt != "":
			return e.Doubt
		case e.Gap != "", e.Relisted != "", e.Reread != nil:
			return "an object was not as it had been left"
		case e.Object != nil && !isSameState(objects[e.Object.UID], e.Object):
			return e.Object.Ref() + " changed"
		case e.Write != nil && e.Write.Changed() && e.Write.Resource != "events" && !isToCustomStatus(e.Write, objects):
			return fmt.Sprintf("%s wrote to %s %s", e.Write.By, e.Write.Resource, e.Write.Name)
		case e.Member != nil:
			return "a member of " + e.Member.Database + " changed"
		case e.SQL != nil && !isQuery(e.SQL.Text):
			return e.SQL.By + " sent " + e.SQL.Text
		case e.Call != nil && timeline.MayChangeSomething(e.Call) && !calls[callAsMade(e.Call)]:
			return e.Call.By + " sent " + e.Call.Text
		}
	}
	if !maps.Equal(unanswered(earlier), unanswered(slices.Concat(earlier, later))) {
		return "other attempts were left without an answer"
	}
	return ""
}

// isToCustomStatus reports whether all that a write has done shows in its object's own event.
func isToCustomStatus(w *trace.Write, objects map[string]*trace.Object) bool {
	return w.Subresource == "status" && objects[w.UID] != nil && objects[w.UID].Custom
}

func callAsMade(c *trace.Call) trace.Call {
	return trace.Call{By: c.By, Pod: c.Pod, Port: c.Port, Text: c.Text}
}

// unanswered returns the identities of the attempts that no answer followed.
func unanswered(events []trace.Event) map[trace.Attempt]bool {
	open := map[trace.Attempt]bool{}
	for _, a := range timeline.Unanswered(events) {
		open[timeline.IdentityOf(a)] = true
	}
	return open
}

// isSameState ignores the order of the lists in a status. Many operators write those as their cache happens to give them.
func isSameState(before, after *trace.Object) bool {
	if before == nil {
		return false
	}
	a, b := *before, *after
	a.Status, b.Status = sortLists(a.Status), sortLists(b.Status)
	return reflect.DeepEqual(a, b)
}

// sortLists returns JSON in which the keys and the items are in order, at any depth.
func sortLists(value json.RawMessage) json.RawMessage {
	var fields map[string]json.RawMessage
	var items []json.RawMessage
	// What was decoded from JSON encodes again.
	switch {
	case json.Unmarshal(value, &fields) == nil:
		for name, field := range fields {
			fields[name] = sortLists(field)
		}
		value, _ = json.Marshal(fields)
	case json.Unmarshal(value, &items) == nil:
		for i, item := range items {
			items[i] = sortLists(item)
		}
		slices.SortFunc(items, slices.Compare)
		value, _ = json.Marshal(items)
	}
	return value
}

func isQuery(statement string) bool {
	verb, _, _ := strings.Cut(strings.TrimSpace(statement), " ")
	return strings.EqualFold(verb, "SHOW") || strings.EqualFold(verb, "SELECT")
}

// mayHaveReconfigured reports whether, after an operator had started, the scenario wrote something that a program may read only when
// it starts. That is any object which has no namespace or is in a program's, but for the product's resources and namespaces themselves.
func mayHaveReconfigured(events []trace.Event, programNamespaces []string, resources []*trace.Object) bool {
	var started, inSwap bool
	for _, e := range events {
		if e.Step != nil {
			inSwap = e.Step.Action == "operator"
			started = started || inSwap
		}
		w := e.Write
		if !started || inSwap || w == nil || w.By != trace.ByScenario || !w.Changed() || w.Resource == "namespaces" {
			continue
		}
		isNear := w.Namespace == "" || slices.Contains(programNamespaces, w.Namespace)
		if isNear && !slices.ContainsFunc(resources, func(o *trace.Object) bool { return o.UID == w.UID }) {
			return true
		}
	}
	return false
}
