//go:build live

package harness_test

import (
	"encoding/json"
	"os"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness"
	. "github.com/rolldrill/rolldrill/harness/matchers"
	"github.com/rolldrill/rolldrill/harness/result"
)

func TestHelmInstallsAndUpgrades(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	const values = "set=extras=true,habit=rolls,imageOfV2=queue:1.1.0"
	s := chartUpgrade(queueChart(t, "1.0.0", values), queueChart(t, "2.0.0", values), "quorum", "converges", "spec-untouched")
	s.Steps = []harness.Step{{Helm: "new"}, {Operator: "new"}}
	expect := func(object, field, text string) {
		e := &harness.Expectation{Object: object, Field: field, Absent: text == ""}
		if text != "" {
			e.Equals = json.RawMessage(`"` + text + `"`)
		}
		s.Steps = append(s.Steps, harness.Step{Expect: e})
	}
	expect("ConfigMap/shop/facts", "data.firstVersion", "1.0.0")
	expect("ConfigMap/shop/facts", "data.isUpgrade", "true")
	expect("ConfigMap/shop/facts", "data.hasQueues", "true")
	expect("ConfigMap/shop/dropped", "", "")
	expect("Deployment/shop/dropped", "", "")
	expect("ConfigMap/shop/kept", "metadata.name", "kept")
	expect("Job/shop/migrate", "", "")
	expect("Monitor/shop/operator", "metadata.name", "operator")
	expect("Deployment/shop/console", "spec.template.spec.containers[console].image", "console:2.0.0")

	run, err := harness.Run(t.Context(), s, harness.Options{})
	g.Expect(run, err).To(Pass(), run.String)
	g.Expect(run.Upgrade).To(Equal(&result.Upgrade{From: "queue 1.0.0", To: "queue 2.0.0", Helm: true}))
	g.Expect(run.Findings).To(ContainElement(And(HaveField("Kind", "job"), HaveField("Object", "Job/shop/migrate"))))
	g.Expect(run.Restarts).To(HaveLen(6))
	g.Expect(run.Restarts[:3]).To(HaveEach(HaveField("Changes", ConsistOf(HaveField("Author", result.AuthorChart)))), "the old operator acts on the chart")
	g.Expect(run.Restarts[3:]).To(HaveEach(HaveField("Changes", ConsistOf(HaveField("Author", result.AuthorOperator)))))
}

func TestTheUsersValuesAreMaskedAndTheChartsAreNot(t *testing.T) {
	t.Parallel()
	g, out := NewWithT(t), t.TempDir()
	file := write(t, t.TempDir()+"/values.yaml", "notes: {motto: first-in-first-out, greeting: planted-in-file}")
	values := "values=" + file + "&set=notes.farewell=planted-in-option"
	s := chartUpgrade(queueChart(t, "1.0.0", values), queueChart(t, "1.0.1", values), "converges")
	run, err := harness.Run(t.Context(), s, harness.Options{Dir: out})
	g.Expect(run, err).To(Pass(), run.String)
	g.Expect(os.ReadFile(run.Trace)).To(And(ContainSubstring(`"motto":"first-in-first-out"`), ContainSubstring(`"greeting":"[masked `)))
	expectNothingPlanted(t, out)
}
