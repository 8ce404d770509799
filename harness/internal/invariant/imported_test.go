package invariant_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/rolldrill/rolldrill/harness/trace"
)

const (
	dumpedUID = "11111111-2222-3333-4444-555555555555"
	adoptedIP = "127.1.0.7"
)

func importedTemplate(annotation, value string) json.RawMessage {
	return fmt.Appendf(nil, `{"template":{"metadata":{"annotations":{"a":%q}},"spec":{"containers":[{"env":[{"name":"TUNING","value":%q}],"name":"db"}]}}}`, annotation, value)
}

// imported adds to a steady cluster a workload from a dump, which wants no pods.
func imported(annotation, value string) *story {
	s := running("a")
	s.create(trace.ByScenario, trace.Object{Kind: "Service", Name: "front", Spec: json.RawMessage(`{"clusterIP":"` + adoptedIP + `"}`)})
	return s.create(trace.ByScenario, trace.Object{Kind: "StatefulSet", Name: "x", Owner: s.live["a"].UID, Workload: &trace.Workload{}, Spec: importedTemplate(annotation, value)})
}

func setupStep(action string) trace.Event {
	return trace.Event{Step: &trace.Step{Action: action, Setup: true}}
}

func render(annotation, value string) func(*trace.Object) {
	return func(o *trace.Object) { o.Spec = importedTemplate(annotation, value) }
}

// scrubbed adds a Secret, with that owner, in which import has replaced a value.
func scrubbed(s *story, owner string) *story {
	return s.add(trace.Event{Write: &trace.Write{By: trace.ByScenario, Namespace: "ns", Name: "login", Owner: s.live[owner].UID, Scrubbed: true}})
}

func TestADumpIsNotHealedInSilence(t *testing.T) {
	const (
		field         = "spec.template.spec.containers[db].env[TUNING].value"
		hash, another = "2f5dcd7b76", "74234e98af"
	)
	started := func(s *story) *story { return s.add(setupStep("operator")) }
	plain := func() *story { return imported(hash, "a") }
	halfDone := plain()
	halfDone.Events[len(halfDone.Events)-2].Object.Annotations = map[string]string{trace.HalfDoneAnnotation: "1 of 3"}

	// rehashed has the operator give a setting a value, and the workload that mounts it another digest.
	rehashed := func(value string) *story {
		mount := func(digest string) func(*trace.Object) {
			return func(o *trace.Object) {
				o.Spec = fmt.Appendf(nil, `{"template":{"metadata":{"annotations":{"a":%q}},"spec":{"volumes":[{"configMap":{"name":"conf"},"name":"conf"}]}}}`, digest)
			}
		}
		s := plain().create(trace.ByScenario, trace.Object{Kind: "ConfigMap", Name: "conf"}).then(configure("v1")).edit(trace.ByScenario, "x", mount(hash))
		return started(scrubbed(s, "a")).then(configure(value)).edit(operator, "x", mount(another))
	}

	examples := []example{
		{"faithful", started(plain()).edit(operator, "x", render(hash, "a")), pass, "left the 1 imported objects as they were"},
		{"rewritten", started(plain()).edit(operator, "x", render(hash, "b")), unsure, "operator v2 rewrote StatefulSet/ns/x during setup, so the run did not start from the dump's state.\n        " + field},
		{"rewritten once it is resumed", started(plain()).add(setupStep("resume")).spec(trace.ByScenario, `{"bes":3,"paused":false}`).edit(operator, "x", render(hash, "b")), unsure, field},
		{"deleted", started(plain()).remove(operator, "x"), unsure, "which was deleted"},
		{"made anew", started(plain()).remove(operator, "x").workload("StatefulSet", "x", "a", 0), unsure, "containers[db].image"},
		{"half done", started(halfDone), unsure, "StatefulSet/ns/x (1 of 3)"},

		{"a later step asks for it", started(plain()).add(setupStep("patch")).spec(trace.ByScenario, `{"bes":3,"t":1}`).edit(operator, "x", render(hash, "b")), pass, ""},
		{"a step before the operator asks for it", started(plain().add(setupStep("patch")).spec(trace.ByScenario, `{"bes":3,"t":1}`)).edit(operator, "x", render(hash, "b")), pass, ""},
		{"an unrelated step does not", started(plain().add(setupStep("apply")).create(trace.ByScenario, trace.Object{Kind: "ConfigMap", Name: "c"})).edit(operator, "x", render(hash, "b")), unsure, field},
		{"the scenario's own edit", started(plain().add(setupStep("patch")).edit(trace.ByScenario, "x", render(hash, "b"))), pass, ""},

		{"a cluster IP", started(imported(hash, "10.0.0.1:80")).edit(operator, "x", render(hash, adoptedIP+":80")), pass, ""},
		{"another address", started(imported(hash, "10.0.0.1:80")).edit(operator, "x", render(hash, "10.0.0.2:80")), unsure, field},
		{"a cluster IP and a port", started(imported(hash, "10.0.0.1:80")).edit(operator, "x", render(hash, adoptedIP+":81")), unsure, field},
		{"a UID", started(imported("99999999"+dumpedUID[8:], "a").add(trace.Event{Object: &trace.Object{UID: dumpedUID}})).edit(operator, "x", render(dumpedUID, "a")), pass, ""},

		{"a digest", started(plain()).edit(operator, "x", render(another, "a")), unsure, "spec.template.metadata.annotations[a]"},
		{"a digest of a scrubbed secret", started(scrubbed(plain(), "a")).edit(operator, "x", render(another, "a")), pass, ""},
		{"a digest, with the same config", rehashed("v1"), pass, ""},
		{"a digest, with another config", rehashed("v2"), unsure, "annotations[a]"},
		{"a digest, and another's secret", started(scrubbed(plain(), "")).edit(operator, "x", render(another, "a")), unsure, "annotations[a]"},
		{"no digest", started(scrubbed(imported("enabled", "a"), "a")).edit(operator, "x", render("disabled", "a")), unsure, "annotations[a]"},
		{"a number is no digest", started(scrubbed(imported(hash, "1024000"), "a")).edit(operator, "x", render(hash, "2048000")), unsure, field},
		{"a scrubbed word", started(scrubbed(imported(hash, "-u [masked 01]"), "a")).edit(operator, "x", render(hash, "-u admin")), pass, ""},
		{"its own text for a placeholder", started(scrubbed(imported(hash, "redacted01234567"), "a")).edit(operator, "x", render(hash, "fast")), unsure, field},
		{"a text made of a placeholder", started(scrubbed(imported(hash, "redacted01234567"), "a")).edit(operator, "x", render(hash, "u:redacted89abcdef@db")), pass, ""},
		{"a digest for a placeholder", started(scrubbed(imported("redacted01234567", "a"), "a")).edit(operator, "x", render(another, "a")), pass, ""},
		{"more than a scrubbed word", started(scrubbed(imported(hash, "-u redacted01234567"), "a")).edit(operator, "x", render(hash, "-u admin -v")), unsure, "import again with --keep-value"},
	}
	for _, e := range examples {
		e.story.step("operator")
	}
	judge(t, noRestart, examples)
}

func TestAPlaceholderThatOutlivesSetupIsNoCause(t *testing.T) {
	const placeholder = "redacted01234567"
	upgraded := func(s *story, value string) *story {
		return s.add(setupStep("operator")).step("operator").edit(operator, "x", render("1", value))
	}
	usersOwn := imported("1", placeholder).spec(trace.ByScenario, `{"bes":3,"tuning":"`+placeholder+`"}`)
	judge(t, noRestart, []example{
		{"it is put back late", upgraded(imported("1", placeholder), "fast"), unsure, "only after setup, which may itself restart pods: spec.template.spec.containers[db].env[TUNING].value"},
		{"it stays", upgraded(imported("1", placeholder), placeholder), pass, ""},
		{"it is the user's value", upgraded(usersOwn, "fast"), pass, ""},
	})
}
