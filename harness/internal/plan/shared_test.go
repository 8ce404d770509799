package plan_test

import (
	"maps"
	"testing"
	"testing/fstest"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rolldrill/rolldrill/harness/internal/plan"
	"github.com/rolldrill/rolldrill/harness/trace"
)

func sharedOf(t *testing.T, edit func(*plan.Scenario), settings string) (steps int, key string) {
	t.Helper()
	shared, key, err := mustPlan(t, edited(edit)).Shared([]byte(settings))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return shared.Steps, key
}

func thenInSetup(steps ...plan.Step) func(*plan.Scenario) {
	return func(s *plan.Scenario) { s.Setup = append(s.Setup, steps...) }
}

func TestASetupIsKeyedByAllThatGoesIntoItAndNoMore(t *testing.T) {
	scaleTo := func(replicas string) plan.Step {
		return patch("StarRocksCluster/default/sr", `{"spec":{"starRocksBeSpec":{"replicas":`+replicas+`}}}`)
	}
	keyOf := func(edit func(*plan.Scenario), settings string) string {
		_, key := sharedOf(t, func(s *plan.Scenario) {
			thenInSetup(scaleTo("3"))(s)
			edit(s)
		}, settings)
		return key
	}
	g, base := NewWithT(t), keyOf(func(*plan.Scenario) {}, "")
	g.Expect(keyOf(func(*plan.Scenario) {}, "other binaries")).NotTo(Equal(base))

	for name, edit := range map[string]func(*plan.Scenario){
		"the new release": func(s *plan.Scenario) { s.Releases["new"] += "+new-prestop" },
		"the steps":       func(s *plan.Scenario) { s.Steps = []plan.Step{{Apply: "cluster.yaml"}, swap} },
		"a later fault":   thenInSetup(fault(trace.FaultSpec{Unready: "default/sr-fe-0"})),
		"no-harm":         func(s *plan.Scenario) { s.Invariants = append(s.Invariants, trace.Invariant{Name: "no-harm"}) },
	} {
		g.Expect(keyOf(edit, "")).To(Equal(base), name)
	}
	for name, edit := range map[string]func(*plan.Scenario){
		"the old release": func(s *plan.Scenario) { s.Releases["old"] += "+new-prestop" },
		"a patch":         func(s *plan.Scenario) { s.Setup[2] = scaleTo("4") },
		"copies":          func(s *plan.Scenario) { s.Setup = append(s.Setup, plan.Step{Apply: "cluster.yaml", Copies: 2}) },
		"the profile":     func(s *plan.Scenario) { s.CatchUp = &metav1.Duration{Duration: time.Minute} },
		"an invariant":    func(s *plan.Scenario) { s.Invariants = append(s.Invariants, trace.Invariant{Name: "crd-safe"}) },
		"a file's content": func(s *plan.Scenario) {
			other := maps.Clone(files)
			other["cluster.yaml"] = &fstest.MapFile{Data: []byte("{apiVersion: starrocks.com/v1, kind: StarRocksCluster, metadata: {name: sr, labels: {a: b}}}")}
			s.Origin.Files = other
		},
	} {
		g.Expect(keyOf(edit, "")).NotTo(Equal(base), name)
	}
}

func TestOnlyTheStartOfASetupThatASnapshotHoldsIsShared(t *testing.T) {
	apply, install := plan.Step{Apply: "cluster.yaml"}, plan.Step{Install: "old"}
	for name, c := range map[string]struct {
		edit func(*plan.Scenario)
		want int
	}{
		"all of it":                  {thenInSetup(apply), 3},
		"up to a function":           {thenInSetup(doNothing, apply), 2},
		"up to a tool":               {thenInSetup(tool, apply), 2},
		"up to other CRDs":           {thenInSetup(plan.Step{Install: "new"}, apply), 2},
		"CRDs before the operator":   {func(s *plan.Scenario) { s.Setup = []plan.Step{install, apply, {Operator: "old"}} }, 3},
		"none if no operator starts": {func(s *plan.Scenario) { s.Setup = []plan.Step{install, apply} }, 0},
	} {
		steps, key := sharedOf(t, c.edit, "")
		NewWithT(t).Expect(steps).To(Equal(c.want), name)
		NewWithT(t).Expect(key == "").To(Equal(c.want == 0), name)
	}
}
