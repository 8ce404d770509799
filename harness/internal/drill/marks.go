package drill

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/trace"
)

// firstMark describes the first of the later events that leaves a run otherwise than the earlier ones have, or returns "".
func firstMark(earlier, later []trace.Event) string {
	objects, attempts := map[string]*trace.Object{}, map[trace.Attempt]bool{}
	for _, e := range earlier {
		switch {
		case e.Object != nil:
			objects[e.Object.UID] = e.Object
		case e.Attempt != nil:
			attempts[*e.Attempt] = true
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
		// What a write to a status has done shows in the object's own event.
		case e.Write != nil && e.Write.Changed() && e.Write.Resource != "events" && e.Write.Subresource != "status":
			return fmt.Sprintf("%s wrote to %s %s", e.Write.By, e.Write.Resource, e.Write.Name)
		case e.Member != nil:
			return "a member of " + e.Member.Database + " changed"
		case e.SQL != nil && !isQuery(e.SQL.Text):
			return e.SQL.By + " sent " + e.SQL.Text
		case e.Attempt != nil && !attempts[*e.Attempt]:
			return e.Attempt.By + " tried to reach " + strings.TrimSpace(e.Attempt.Target+" "+e.Attempt.Request)
		}
	}
	return ""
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
