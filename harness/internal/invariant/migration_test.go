package invariant_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/rolldrill/rolldrill/harness/profile"
	"github.com/rolldrill/rolldrill/harness/trace"
)

const tool = "tool x"

func (s *story) write(by string, w trace.Write) *story {
	w.By = by
	w.Code = max(w.Code, 200)
	return s.add(trace.Event{Write: &w})
}

func (s *story) exec(command string) *story {
	return s.add(trace.Event{Step: &trace.Step{Action: "exec", Target: command}})
}

func (s *story) exit(saw bool) *story {
	return s.add(trace.Event{Exit: &trace.Exit{By: tool, Succeeded: true, SawCluster: saw}})
}

func (s *story) annotate(by string, annotations map[string]string) *story {
	return s.edit(by, "a", func(o *trace.Object) { o.Annotations = annotations })
}

func TestReadOnly(t *testing.T) {
	judge(t, trace.Invariant{Name: "read-only", Of: "check"}, []example{
		{"only the operator writes", running("a").exec("x check").image("2", "a-be").exit(true), pass, ""},
		{"another command writes", running("a").exec("x check").exit(true).exec("x fix").spec(tool, `{}`).exit(true), pass, ""},
		{"a refused write", running("a").exec("x check").write(tool, trace.Write{Verb: "patch", Resource: "dbs", Subresource: "status", Code: 422}).exit(true), fail, "patch dbs/status"},
		{"it saw nothing", running("a").exec("x check").exit(false), unsure, "saw nothing"},
		{"it never ran", running("a").exec("x fix").exit(true), unsure, "no judged exec step"},
	})
}

func TestIdempotent(t *testing.T) {
	once := func() *story { return running("a").exec("x").spec(tool, `{}`).exit(true) }
	judge(t, trace.Invariant{Name: "idempotent"}, []example{
		{"a lease, and a write that changes nothing", once().exec("x").write(tool, trace.Write{Resource: "leases", Made: 1}).write(tool, trace.Write{Verb: "patch"}).exit(true), pass, ""},
		{"a change", once().exec("x").spec(tool, `{"bes":3}`).exit(true), fail, "second run"},
		{"one run", once(), unsure, "only once"},
	})
}

func TestCRDSafe(t *testing.T) {
	crd := func(s *story, by, name string, change func(*trace.CRD)) *story {
		return s.edit(by, name, func(o *trace.Object) {
			o.CRD = new(*o.CRD)
			change(o.CRD)
		})
	}
	view := func(s *story, spec string) *story {
		return s.add(trace.Event{View: &trace.View{Of: s.live["a"].UID, Version: "v1", Generation: s.live["a"].Generation, Spec: json.RawMessage(spec)}})
	}
	start := func() *story {
		s := running("a")
		for name, kind := range map[string]string{"dbs": "DB", "pools": "Pool"} {
			s.create("", trace.Object{Kind: "CustomResourceDefinition", Name: name, CRD: &trace.CRD{Kind: kind, Served: []string{"v1"}, Storage: "v1", Stored: []string{"v1"}, Webhook: true, Trusted: true}})
		}
		return view(s, `{"bes":3,"x":1}`).exec("x")
	}
	add := func(c *trace.CRD) { c.Served, c.Storage, c.Stored = []string{"v1", "v2"}, "v2", []string{"v1", "v2"} }
	drop := func(c *trace.CRD) { c.Stored = []string{"v2"} }
	both := func() *story { return crd(crd(start(), tool, "dbs", add), tool, "pools", add) }
	judge(t, trace.Invariant{Name: "crd-safe"}, []example{
		{"rewritten, then dropped", crd(both().annotate(tool, nil), tool, "dbs", drop), pass, ""},
		{"dropped, then rewritten", crd(both(), tool, "dbs", drop).annotate(tool, nil), fail, "DB/ns/a was not rewritten"},
		{"half applied", crd(start(), tool, "dbs", add), fail, "dbs serves v2, and pools does not"},
		{"the release wants no more", crd(start(), tool, "dbs", add).step("operator"), pass, ""},
		{"the bundle", crd(start(), tool, "dbs", func(c *trace.CRD) { c.Trusted = false }), fail, "CA bundle"},
		{"a default is added", view(start(), `{"bes":3,"x":1,"y":2}`), pass, ""},
		{"a field is pruned", view(start(), `{"bes":3}`), fail, "spec.x was 1"},
		{"the user removes it", view(start().spec(trace.ByScenario, `{"bes":3}`), `{"bes":3}`), pass, ""},
		{"a CRD is deleted", start().remove(tool, "dbs"), fail, "and its objects with it"},
		{"an unused CRD is deleted", start().remove(tool, "pools"), pass, ""},
		{"no CRD", swap(), unsure, "no CRD"},
	})
}

func TestValuesSurvive(t *testing.T) {
	start := func() *story {
		return running("a").annotate(trace.ByScenario, map[string]string{"old.io/k": "1"}).exec("x")
	}
	values := []trace.Value{{Object: "DB/ns/a", Field: "metadata.annotations[old.io/k]", MovesTo: "metadata.annotations[new.io/k]"}}
	judge(t, trace.Invariant{Name: "values-survive", Values: values}, []example{
		{"moved", start().annotate(tool, map[string]string{"new.io/k": "1"}), pass, ""},
		{"left", start(), fail, "is now absent"},
		{"two values", start().annotate(tool, map[string]string{"new.io/k": "1", "old.io/k": "2"}), fail, "but metadata.annotations[old.io/k] is 2"},
		{"never there", swap(), unsure, "had no"},
	})
	intoData := []trace.Value{{Object: "DB/ns/a", Field: values[0].Field, MovesTo: "data.k"}}
	stored := start().edit(tool, "a", func(o *trace.Object) { o.Files = map[string]trace.File{"k": {Digest: "[masked 1]"}} })
	judge(t, trace.Invariant{Name: "values-survive", Values: intoData}, []example{{"into data", stored, unsure, "only a digest"}})
}

func TestPausedUntouched(t *testing.T) {
	paused := func() *story {
		s := running("a", "b").step("pause").annotate(trace.ByScenario, map[string]string{"paused": "true"})
		s.Profile.Pause = &profile.Switch{Annotation: "paused"}
		return s
	}
	again := func(s *story) *story { return s.write(operator, trace.Write{Verb: "patch", UID: s.live["a-be"].UID}) }
	neverPaused := swap()
	neverPaused.Profile.Pause = &profile.Switch{Label: "paused"}
	unrecorded := paused()
	unrecorded.write(operator, trace.Write{Verb: "create", Resource: "poddisruptionbudgets", UID: "x", Owner: unrecorded.live["a"].UID, Made: 999})
	sharedWith := func(other string) *story {
		s := paused()
		sharers := []string{s.live["a"].UID, s.live[other].UID}
		return s.write(operator, trace.Write{Verb: "update", Resource: "services", UID: "x", Owner: sharers[0], Sharers: sharers, Made: 999})
	}
	judge(t, trace.Invariant{Name: "paused-untouched"}, []example{
		{"shared with a running cluster", sharedWith("b"), pass, ""},
		{"shared within the paused one", sharedWith("a-be"), fail, "update services"},
		{"another cluster", paused().step("operator").image("2", "b-be"), pass, ""},
		{"its workload", paused().step("operator").image("2", "a-be"), fail, "DB/ns/a was paused"},
		{"a kind that is not recorded", unrecorded, fail, "create poddisruptionbudgets"},
		{"just after the resume", paused().annotate(trace.ByScenario, nil).image("2", "a-be"), pass, ""},
		{"no change, as the pause lands", again(paused()), pass, ""},
		{"no change, later", again(paused().step("operator")), fail, "was paused"},
		{"no pause", neverPaused, unsure, "no resource was paused"},
	})
}

func TestConfigValid(t *testing.T) {
	mounting := func(file trace.File) *story {
		s := swap().create(operator, trace.Object{Kind: "ConfigMap", Name: "conf", Files: map[string]trace.File{"a.toml": file}})
		s.Profile.Config = []profile.ConfigRule{{
			Files: "*.toml", List: "fs", Aliases: map[string]string{"s3": "SHARED"}, Stale: []profile.Stale{{Field: "s3", When: "backend", Is: []string{"DISK"}}},
		}}
		return s.edit(operator, "a-be", func(o *trace.Object) {
			o.Spec = json.RawMessage(`{"template":{"spec":{"volumes":[{"name":"v","configMap":{"name":"conf"}}]}}}`)
		})
	}
	with := func(settings ...string) *story {
		var file trace.File
		for _, setting := range settings {
			key, value, _ := strings.Cut(setting, "=")
			file.Entries = append(file.Entries, [2]string{key, value})
		}
		return mounting(file)
	}
	judge(t, trace.Invariant{Name: "config-valid"}, []example{
		{"valid", with("fs[S3].name=S3", "fs[S3].backend=DISK", "fs[S3].s3-like=x"), pass, ""},
		{"by case", with("fs[a].name=a", "fs[A].name=A"), fail, "fs[a] and fs[A] both mean"},
		{"by alias", with("fs[shared].name=shared", "fs[S3].name=S3"), fail, "both mean SHARED"},
		{"nameless", with("fs[#1].backend=MEM"), fail, "fs[#1] has no name"},
		{"stale", with("fs[a].name=a", "fs[a].backend=DISK", "fs[a].s3.bucket=x"), fail, "fs[a].s3 is stale"},
		{"malformed", mounting(trace.File{Malformed: true}), fail, "does not parse"},
		{"unread", mounting(trace.File{}), unsure, "no keys"},
	})
}

func TestOnlyARequestMakesARemovalScaling(t *testing.T) {
	shrunk := func(s *story) *story { return s.step("operator").scale("a-be", 2).remove("", "a-be-2") }
	judge(t, trace.Invariant{Name: "no-restart"}, []example{
		{"its own cluster", shrunk(running("a", "b").step("apply").spec(trace.ByScenario, `{"bes":2}`)), pass, ""},
		{"another cluster", shrunk(running("a", "b").step("apply").edit(trace.ByScenario, "b", func(*trace.Object) {})), fail, "a-be-2"},
		{"a pause", shrunk(running("a").step("pause").annotate(trace.ByScenario, map[string]string{"paused": "true"})), fail, "a-be-2"},
	})
}
