package timeline

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/trace"
)

func TestAPodsTemplateIsThatOfItsRevision(t *testing.T) {
	s := newScript()
	s.edit("", "a-fe", func(o *trace.Object) {
		o.Workload = &trace.Workload{Replicas: 3, ObservedGeneration: 1, UpdateRevision: "a-fe-old"}
	})
	s.step("operator")
	s.setImage("db:2")
	// The controller has not seen the new template yet, so it makes this pod from the old one.
	s.replace("a-fe-0")
	timeline := s.build()
	NewWithT(t).Expect(timeline.Owed(timeline.Now())).To(HaveLen(3))
}

func TestAChangedDigestIsExplainedByConfigKeys(t *testing.T) {
	s := newScript()
	configure := func(value string) {
		s.edit(operator, "conf", func(o *trace.Object) {
			o.Files = map[string]trace.File{"fe.conf": {Digest: value, Entries: [][2]string{{"heap", value}}}}
		})
		s.edit(operator, "a-fe", func(o *trace.Object) {
			o.Spec = json.RawMessage(`{"template":{"metadata":{"annotations":{"hash":"` + value + `"}},` +
				`"spec":{"volumes":[{"name":"v","configMap":{"name":"conf"}}]}}}`)
		})
		s.replace("a-fe-0")
	}
	s.create(operator, trace.Object{Kind: "ConfigMap", Name: "conf"})
	configure("1g")
	s.step("operator")
	configure("2g")
	NewWithT(t).Expect(restartTexts(s.build())).To(ConsistOf(
		"a-fe-0 to a-fe-0, metadata.annotations[hash] by operator v2, heap changed by operator v2"))
}

func TestAnAnnotationSelectsAmongFiles(t *testing.T) {
	source := Version{Object: &trace.Object{Files: map[string]trace.File{
		"fe.conf-aaaaa": {Digest: "old"}, "fe.conf-bbbbb": {Digest: "new"}, "start.sh": {Digest: "script"},
	}}}
	NewWithT(t).Expect(filesIn(source, "v", map[string]string{"suffix": "bbbbb"})).To(HaveExactElements(
		And(HaveField("Name", "fe.conf"), HaveField("Digest", "new")),
		HaveField("Name", "start.sh")))
}
