package scenarios_test

import (
	"maps"
	"slices"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/rolldrill/rolldrill/harness"
	. "github.com/rolldrill/rolldrill/harness/matchers"
	"github.com/rolldrill/rolldrill/scenarios"
)

var allPods = []string{"sr-fe-0", "sr-fe-1", "sr-fe-2", "sr-be-0", "sr-be-1", "sr-be-2", "sr-cn-0", "sr-cn-1"}

func TestLibrary(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "scenario library")
}

func fromLibrary(name string) harness.Scenario {
	all := scenarios.Library()
	return all[slices.IndexFunc(all, func(s harness.Scenario) bool { return s.Name == name })]
}

func causedBy(cause string) types.GomegaMatcher {
	return HaveField("Restarts", HaveEach(HaveField("Causes", ContainElement(HaveSuffix(cause)))))
}

// catches maps each scenario to flaws of its new release, and what the run must then show.
var catches = map[string]map[string]types.GomegaMatcher{
	"operator-upgrade": {
		"+late-prestop": And(Violate("no-restart"), Uphold("quorum"), Restart(allPods...), causedBy("].lifecycle.preStop.exec.command")),
		"+env-order+empty-affinity+edits-annotations": And(Violate("spec-untouched"),
			Restart(allPods...), causedBy("].env reordered"), causedBy("spec.affinity nil became {}")),
		"+immutable-field":    Violate("no-rejected-writes"),
		"+recreates-workload": And(Violate("objects-survive"), Uphold("no-restart")),
	},
	"operator-upgrade-two-clusters": {
		"+new-prestop": And(Violate("no-overlap"), Uphold("quorum")),
	},
	"fe-down-during-operator-upgrade": {
		"+new-prestop":                And(Pass(), Restart(allPods...)),
		"+new-prestop+ignores-health": And(Violate("quorum"), Uphold("converges")),
	},
	"image-upgrade": {
		"+rolls-together+restarts-twice": And(Violate("order"), Violate("restart-once"), Uphold("quorum")),
		"+all-at-once+skips-fe":          And(Violate("max-unavailable"), Violate("converges")),
	},
	"image-downgrade": {
		"+rolls-together": Violate("order"),
	},
}

var _ = Describe("the library", func() {
	for _, s := range scenarios.Library() {
		Describe(s.Name, Label(s.Labels...), func() {
			It("passes on the correct stand-in", Label("correct"), func(ctx SpecContext) {
				Expect(catches[s.Name]).NotTo(BeEmpty(), "every scenario needs a flaw that it catches")
				Expect(harness.Run(ctx, s, harness.Options{})).To(Pass())
			})
			for _, flaws := range slices.Sorted(maps.Keys(catches[s.Name])) {
				It("judges "+flaws, Label("flawed"), func(ctx SpecContext) {
					flawed := fromLibrary(s.Name)
					flawed.Releases["new"] += flaws
					run, err := harness.Run(ctx, flawed, harness.Options{})
					Expect(run, err).To(catches[s.Name][flaws], run.String)
				})
			}
		})
	}
})
