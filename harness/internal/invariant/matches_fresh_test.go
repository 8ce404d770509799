package invariant_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/internal/invariant"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// A chapter adds to a story.
type chapter = func(*story) *story

func (s *story) then(next chapter) *story { return next(s) }

// twin records the objects of another story as a twin of cluster "a". Its namespace is put in place of NS in their specs.
func twin(fresh *story, edits ...func(*trace.Twin)) chapter {
	return func(s *story) *story {
		namespace := fmt.Sprintf("twin%dx", len(s.Events))
		record := &trace.Twin{By: operator, Pairs: []trace.TwinPair{{Cluster: s.live["a"].UID, Copy: namespace + fresh.live["a"].UID, Namespace: "ns"}}}
		for _, name := range slices.Sorted(maps.Keys(fresh.live)) {
			o := fresh.live[name]
			o.Namespace, o.UID = namespace, namespace+o.UID
			o.Spec = bytes.ReplaceAll(o.Spec, []byte("NS"), []byte(namespace))
			if o.Owner != "" {
				o.Owner = namespace + o.Owner
			}
			if !o.Gone {
				record.Objects = append(record.Objects, &o)
			}
		}
		for _, edit := range edits {
			edit(record)
		}
		return s.add(trace.Event{Twin: record})
	}
}

func twins(fresh *story) chapter {
	return func(s *story) *story {
		return s.then(twin(fresh)).then(twin(fresh))
	}
}

// template gives the BEs a template with more fields, and new pods.
func template(by, metadata, fields string) chapter {
	return func(s *story) *story {
		spec := `{"template":{"metadata":{` + metadata + `},"spec":{"containers":[{"image":"db:1.0","name":"db"}]` + fields + `}}}`
		return s.edit(by, "a-be", func(o *trace.Object) { o.Spec = json.RawMessage(spec) }).roll("a-be")
	}
}

func withDomain(domain string) *story {
	return running("a").then(template(operator, "", `,"subdomain":"`+domain+`"`))
}

// withConfig has the BEs mount a file with one setting, under some annotation.
func withConfig(annotation, value string) *story {
	s := running("a")
	s.create(operator, trace.Object{Kind: "ConfigMap", Name: "conf", Owner: s.live["a"].UID})
	return s.then(configure(value)).then(template(operator, `"annotations":{`+annotation+`}`, `,"volumes":[{"configMap":{"name":"conf"},"name":"conf"}]`))
}

func configure(value string) chapter {
	return func(s *story) *story {
		return s.edit(operator, "conf", func(o *trace.Object) {
			o.Files = map[string]trace.File{"db.conf": {Digest: value, Entries: [][2]string{{"format", value}}}}
		})
	}
}

func withBarePod(name, tag string) *story {
	s := running("a")
	return s.create(operator, trace.Object{Kind: "Pod", Name: name, Owner: s.live["a"].UID, Pod: &trace.Pod{Ready: true},
		Labels: map[string]string{"role": "fe"}, Spec: json.RawMessage(podSpec(tag))})
}

func upgraded() *story { return running("a").image("2.0", "a-be").roll("a-be") }

func ignored(record *trace.Twin) {
	record.Objects = slices.DeleteFunc(record.Objects, func(o *trace.Object) bool { return !o.Custom })
}

func unmade(record *trace.Twin) { record.Problem, record.Objects = "no room", nil }

// sized makes a replica count show in a workload's spec.
func sized(by string, replicas int) chapter {
	return func(s *story) *story {
		return s.edit(by, "a-fe", func(o *trace.Object) {
			o.Spec = fmt.Appendf(nil, `{"replicas":%d,"template":{"spec":%s}}`, replicas, podSpec("1.0"))
		})
	}
}

func TestMatchesFresh(t *testing.T) {
	mounting := func(first, second string) *story {
		return running("a").edit("", "a-be-0", func(o *trace.Object) {
			o.Spec = fmt.Appendf(nil, `{"volumes":[{"name":%q},{"name":%q}]}`, first, second)
		})
	}
	named := func(rendered bool) *story {
		s := running("a").then(template(operator, `"name":"be"`, ""))
		upgrade(s)
		fields := ""
		if rendered {
			fields = `,"subdomain":"new"`
			s.then(template(operator, `"name":"be"`, fields))
		}
		return s.then(twins(running("a").then(template(operator, "", fields))))
	}
	written := func(verb, annotation string) *story {
		s := running("a").then(template(operator, `"name":"be"`, ""))
		upgrade(s)
		s.edit("", "a-be", func(o *trace.Object) { o.Annotations = map[string]string{annotation: "12ab"} })
		s.write(operator, trace.Write{Verb: verb, UID: s.live["a-be"].UID, Made: int64(len(s.Events))})
		return s.then(twins(running("a").then(template(operator, "", ""))))
	}
	lead := func(o *trace.Object) { o.Labels["leader"] = "true" }
	judge(t, trace.Invariant{Name: "matches-fresh"}, []example{
		{"a name that a rendered template has kept", named(true), pass, ""},
		{"a name in a template that was not rendered", named(false), fail, "differs"},
		{"a name that a patch of the digest has kept", written("patch", "hash"), pass, ""},
		{"a name after a patch of something else", written("patch", "owner"), fail, "differs"},
		{"a name that an update has echoed", written("update", "hash"), fail, "differs"},
		{"equal", swap().then(twin(running("a"))), pass, ""},
		{"another template", swap().then(twins(upgraded())), fail, "spec.containers[db].image"},
		{"pods behind their template", swap().image("2.0", "a-be").then(twins(upgraded())), fail, "Pod a-be-0"},
		{"the order of a pod's volumes", mounting("log", "data").step("operator").then(twins(mounting("data", "log"))), pass, ""},
		{"the namespace", withDomain("db.ns.svc").step("operator").then(twin(withDomain("db.NS.svc"))), pass, ""},
		{"noise", withDomain("x1-v1").step("operator").then(twin(withDomain("x2-v1"))).then(twin(withDomain("x3-v1"))), pass, ""},
		{"a change beside noise", withDomain("x1-v1").step("operator").then(twin(withDomain("x2-v2"))).then(twin(withDomain("x3-v2"))), fail, "+ x2-v2"},
		{"config", withConfig("", "v1").step("operator").then(twins(withConfig("", "v2"))), fail, "format"},
		{"a new workload", swap().then(twins(running("a").workload("Deployment", "a-proxy", "a", 0))), fail, "lacks Deployment a-proxy"},
		{"an old workload", swap().workload("Deployment", "a-proxy", "a", 0).then(twins(running("a"))), fail, "has Deployment a-proxy"},
		{"a renamed workload", swap().workload("Deployment", "a-x", "a", 0).then(twins(running("a").workload("Deployment", "a-y", "a", 0))), fail, "lacks Deployment a-y"},
		{"a bare pod of another name", withBarePod("a-4", "1.0").step("operator").then(twin(withBarePod("a-1", "1.0"))), pass, ""},
		{"a bare pod that has come to lead", withBarePod("a-1", "1.0").step("operator").edit(operator, "a-1", lead).then(twin(withBarePod("a-1", "1.0"))), pass, ""},
		{"the operator's replicas", swap().then(sized(operator, 5)).then(twins(running("a").then(sized(operator, 3)))), fail, "spec.replicas"},
		{"an autoscaler's replicas", swap().then(sized("", 5)).then(twin(running("a").then(sized(operator, 3)))), pass, ""},
		{"the scenario's edit", swap().then(template(trace.ByScenario, "", `,"subdomain":"mine"`)).then(twin(running("a").then(template(operator, "", "")))), pass, ""},
		{"a restart on request", swap().then(template(operator, `"annotations":{"kubectl.kubernetes.io/restartedAt":"then"}`, "")).then(twin(running("a").then(template(operator, "", "")))), pass, ""},
		{"ignored", swap().then(twin(running("a"), ignored)), fail, "the fresh twin of ns/a never came up: operator v2 made no workload"},
		{"ignored in a new namespace only", swap().then(twin(running("a"), ignored)).then(twin(running("a"))), pass, ""},
		{"never ready", swap().then(twin(running("a").ready("a-fe-0", false))), fail, "a-fe-0 is not ready"},
		{"a spec that never worked", swap().spec(trace.ByScenario, `{"bes":4}`).then(twin(running("a"), ignored)), unsure, "never came up"},
		{"no twin", swap(), unsure, "the trace has no fresh twin of ns/a"},
		{"no second twin", swap().then(twin(upgraded())), unsure, "no second twin"},
		{"a twin that could not be made", swap().then(twin(running("a"), unmade)), unsure, "no room"},
	})
}

func TestADifferenceFromTheTwinIsAnOwedRestart(t *testing.T) {
	hashed := func(digest, value string) *story { return withConfig(`"checksum":"`+digest+`"`, value) }
	judge(t, trace.Invariant{Name: "no-restart"}, []example{
		{"equal", swap().then(twin(running("a"))), pass, ""},
		{"a template", swap().then(twins(upgraded())), fail, "operator v2 changed StatefulSet a-be in a fresh twin"},
		{"a bare pod", withBarePod("a-1", "1.0").step("operator").then(twins(withBarePod("a-1", "2.0"))), fail, "owing a restart: a-1\n"},
		{"config with no digest", withConfig("", "v1").step("operator").then(twins(withConfig("", "v2"))), pass, ""},
		{"a digest that is noise", hashed("x1", "v1").step("operator").then(twin(hashed("x2", "v1"))).then(twin(hashed("x3", "v1"))), pass, ""},
		{"config behind that digest", hashed("x1", "v1").step("operator").then(twin(hashed("x2", "v2"))).then(twin(hashed("x3", "v2"))), fail, "format"},
		{"config that is written but not loaded", hashed("x1", "v1").step("operator").then(configure("v2")).then(twin(hashed("x2", "v2"))).then(twin(hashed("x3", "v2"))), unsure, "left metadata.annotations[checksum] as it was"},
		{"no second twin", swap().then(twin(upgraded())), unsure, "no second twin"},
		{"a second twin that is stuck", swap().then(twin(upgraded())).then(twin(running("a").ready("a-fe-0", false))), unsure, "no second twin"},
		{"twins that differ and never come up", swap().then(twins(upgraded().ready("a-fe-0", false))), unsure, "never came up"},
		{"a twin that is ignored", swap().then(twin(running("a"), ignored)), unsure, "ns/a never came up"},
		{"a twin that could not be made", swap().then(twin(running("a"), unmade)), unsure, "ns/a has no fresh twin"},
		{"a twin that lacks a workload", running("a").workload("Deployment", "a-x", "a", 0).step("operator").then(twins(running("a"))), unsure, "has no Deployment a-x"},
	})
	judge(t, trace.Invariant{Name: "no-restart", Allow: []string{"spec.containers[db].image"}}, []example{
		{"allowed", swap().then(twins(upgraded())), pass, ""},
	})
}

func TestADifferenceFromTheTwinFailsNoOtherInvariant(t *testing.T) {
	for _, name := range []string{"converges", "order", "restart-once"} {
		judge(t, trace.Invariant{Name: name}, []example{{name, swap().then(twins(upgraded())), pass, ""}})
	}
}

func TestATenantOwesWhatItsTwinShows(t *testing.T) {
	g, s := NewWithT(t), swap().then(twins(upgraded()))
	s.Preflight = &trace.Preflight{}
	var file strings.Builder
	writer, err := trace.NewWriter(&file, s.end(trace.Invariant{Name: "no-restart"}).Header)
	g.Expect(err).NotTo(HaveOccurred())
	for _, e := range s.Events {
		g.Expect(writer.Write(e)).To(Succeed())
	}
	stored, err := trace.Read(strings.NewReader(file.String()))
	g.Expect(err).NotTo(HaveOccurred())

	run := invariant.Judge(stored)
	g.Expect(run.Restarts).To(BeEmpty())
	g.Expect(run.Tenants).To(ConsistOf(HaveField("Components", ConsistOf(
		And(HaveField("Name", "fe"), HaveField("Owing", 0)),
		And(HaveField("Name", "be"), HaveField("Owing", 3), HaveField("Changes", ConsistOf(HaveField("New", "db:2.0"))))))))
}
