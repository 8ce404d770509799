package explain_test

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/internal/explain"
)

func TestDiff(t *testing.T) {
	type changes = []explain.Change
	change := func(path, kind, before, after string) explain.Change {
		return explain.Change{Path: path, Kind: kind, Old: before, New: after}
	}
	for name, c := range map[string]struct {
		before, after string
		want          changes
	}{
		"null is absence": {`{"a":null}`, `{}`, nil},
		"nil becomes {}":  {`{"k":1}`, `{"a":{},"k":1}`, changes{change("a", "empty", "nil", "{}")}},
		"an empty volume source is a change of kind": {`{"v":[{"name":"d","hostPath":{"path":"/"}}]}`, `{"v":[{"name":"d","emptyDir":{}}]}`,
			changes{change("v[d].emptyDir", "added", "", "{}"), change("v[d].hostPath.path", "removed", "/", "")}},
		"entries go by key": {`{"env":[{"name":"A"},{"name":"B","value":"1"}]}`, `{"env":[{"name":"N"},{"name":"A"},{"name":"B","value":"2"}]}`,
			changes{change("env[B].value", "changed", "1", "2"), change("env[N]", "added", "", `{"name":"N"}`)}},
		"reordered": {`{"env":[{"name":"A"},{"name":"B"}]}`, `{"env":[{"name":"B"},{"name":"A"}]}`, changes{change("env", "reordered", "A, B", "B, A")}},
		"one volume mounted twice": {`{"m":[{"name":"v","mountPath":"/a"},{"name":"v","mountPath":"/b"}]}`, `{"m":[{"name":"v","mountPath":"/a"}]}`,
			changes{change("m[/b]", "removed", `{"name":"v","mountPath":"/b"}`, "")}},
		"a command is one value": {`{"c":["a"]}`, `{"c":["sh","-c","a b"]}`, changes{change("c", "changed", "a", `sh -c "a b"`)}},
		"reordered words":        {`{"c":["a","b"]}`, `{"c":["b","a"]}`, changes{change("c", "reordered", "a b", "b a")}},
		"entries with no key":    {`{"t":[{"w":1}]}`, `{"t":[{"w":2}]}`, changes{change("t[0].w", "changed", "1", "2")}},
		"a first annotation":     {`{"k":1}`, `{"annotations":{"x.io/y":""},"k":1}`, changes{change("annotations[x.io/y]", "added", "", `""`)}},
		"a change of type":       {`{"p":80}`, `{"p":"http"}`, changes{change("p", "changed", "80", "http")}},
	} {
		t.Run(name, func(t *testing.T) {
			NewWithT(t).Expect(explain.Diff(json.RawMessage(c.before), json.RawMessage(c.after))).To(Equal(c.want))
		})
	}
}
