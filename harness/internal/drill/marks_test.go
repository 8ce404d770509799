package drill

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/trace"
)

func TestWhatARestartMayAndMayNotLeave(t *testing.T) {
	dial := func(host string) trace.Event {
		return trace.Event{Attempt: &trace.Attempt{By: "operator", Target: host}}
	}
	sql := func(text string) trace.Event { return trace.Event{SQL: &trace.SQL{By: "operator", Text: text}} }
	call := func(text string) trace.Event { return trace.Event{Call: &trace.Call{By: "operator", Text: text}} }
	status := func(text string) trace.Event {
		return trace.Event{Object: &trace.Object{UID: "1", Custom: true, Kind: "DB", Namespace: "a", Name: "db", Status: []byte(text)}}
	}
	write := func(subresource string, made int64) trace.Event {
		return trace.Event{Write: &trace.Write{By: "operator", Resource: "dbs", Subresource: subresource, Name: "db", UID: "1", Code: 200, Made: made}}
	}
	for name, c := range map[string]struct {
		event trace.Event
		want  string
	}{
		"a note":                 {trace.Event{Note: "a remark"}, ""},
		"a query":                {sql(" show frontends"), ""},
		"the same attempt again": {dial("telemetry.test"), ""},
		"another attempt":        {dial("licence.test"), "other attempts were left without an answer"},
		"an answer at last":      {trace.Event{Attempt: &trace.Attempt{By: "operator", Target: "telemetry.test", Answered: true}}, "other attempts were left without an answer"},
		"a call that reads":      {call("GET /health"), ""},
		"the same call again":    {call("POST /register"), ""},
		"another call":           {call("POST /drain"), "operator sent POST /drain"},
		"a write to a status that is not recorded": {
			trace.Event{Write: &trace.Write{By: "operator", Resource: "nodes", Subresource: "status", Name: "n", UID: "2", Code: 200, Made: 9}}, "operator wrote to nodes n"},
		"a statement":                  {sql("ALTER SYSTEM DROP BACKEND"), "operator sent ALTER SYSTEM DROP BACKEND"},
		"an object":                    {trace.Event{Object: &trace.Object{Kind: "Secret", Namespace: "a", Name: "b"}}, "Secret/a/b changed"},
		"a status in another order":    {status(`{"parts":[{"up":["c"]},{"up":["b","a"]}]}`), ""},
		"another status":               {status(`{"parts":[{"up":["a","c"]},{"up":["b"]}]}`), "DB/a/db changed"},
		"a write to a status":          {write("status", 9), ""},
		"a write that changed nothing": {write("", 0), ""},
		"a write":                      {write("", 9), "operator wrote to dbs db"},
		"a member":                     {trace.Event{Member: &trace.Member{Database: "a/db"}}, "a member of a/db changed"},
		"a doubt":                      {trace.Event{Doubt: "it exited"}, "it exited"},
		"a gap":                        {trace.Event{Gap: "pods"}, "an object was not as it had been left"},
	} {
		t.Run(name, func(t *testing.T) {
			earlier := []trace.Event{{Note: "a remark"}, dial("telemetry.test"), call("POST /register"), status(`{"parts":[{"up":["a","b"]},{"up":["c"]}]}`)}
			NewWithT(t).Expect(firstMark(earlier, []trace.Event{c.event})).To(Equal(c.want))
		})
	}
}

func TestWhatAProgramMayReadOnlyWhenItStarts(t *testing.T) {
	swap, apply := trace.Event{Step: &trace.Step{Action: "operator"}}, trace.Event{Step: &trace.Step{Action: "apply"}}
	write := func(resource, namespace string) trace.Event {
		return trace.Event{Write: &trace.Write{By: trace.ByScenario, Resource: resource, Namespace: namespace, UID: resource, Code: 201, Made: 9}}
	}
	for name, c := range map[string]struct {
		events []trace.Event
		want   bool
	}{
		"a ConfigMap beside it":  {[]trace.Event{swap, apply, write("configmaps", "ops")}, true},
		"a CRD":                  {[]trace.Event{swap, apply, write("customresourcedefinitions", "")}, true},
		"one before it started":  {[]trace.Event{apply, write("configmaps", "ops"), swap}, false},
		"a tenant's own objects": {[]trace.Event{swap, apply, write("namespaces", ""), write("configmaps", "shop"), write("dbs", "ops")}, false},
	} {
		NewWithT(t).Expect(mayHaveReconfigured(c.events, []string{"ops"}, []*trace.Object{{UID: "dbs"}})).To(Equal(c.want), name)
	}
}
