package remedy

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/internal/pin"
	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// unjudged returns a stored run without its verdicts and findings, so that only its trace can speak against it.
func unjudged(t *testing.T, name string) recording {
	t.Helper()
	recorded, err := read(result.Run{Trace: stored(t, name).Trace})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return recorded
}

func TestAPlanMustEndAsThePlainUpgradeDoes(t *testing.T) {
	g := NewWithT(t)
	plain, edited, owing := unjudged(t, "operator-upgrade+late-prestop"), unjudged(t, "image-upgrade"), unjudged(t, "image-upgrade+all-at-once+skips-fe")
	g.Expect(flawOf(plan{}, plain, plain)).To(BeEmpty())
	g.Expect(flawOf(plan{}, edited, plain)).To(Equal("spec.starRocksBeSpec.image of StarRocksCluster/default/sr does not end as it was"))
	g.Expect(flawOf(plan{}, owing, owing)).To(MatchRegexp(`^sr-fe-\d is left owing a restart$`))
}

func TestAnEditMustRestartNothingItself(t *testing.T) {
	// In both runs a patch changes the images. In the second, FE only comes to owe a restart.
	for _, name := range []string{"image-upgrade", "image-upgrade+all-at-once+skips-fe"} {
		recorded := unjudged(t, name).trace
		end := slices.IndexFunc(recorded.Events, func(e trace.Event) bool { return e.End })
		upgrade := trace.Event{Seq: recorded.Events[end].Seq, Rev: recorded.Events[end].Rev, Step: &trace.Step{Action: "operator", Target: "new"}}
		recorded.Events = slices.Insert(recorded.Events, end, upgrade)

		outcome := pin.Observe(timeline.Judged(recorded), result.Run{}, result.Run{})
		g := NewWithT(t)
		g.Expect(outcome.Objection).To(Equal("the edit itself restarts pods"), name)
		g.Expect(outcome.Disturbed).To(ContainElement(HaveField("Path", "spec.containers[fe].image")), name)
	}
}

func TestTargetsDoNotDependOnWhichPodRestartsFirst(t *testing.T) {
	run := unjudged(t, rolling).t
	targets := func() (fields []string) {
		for _, target := range pin.Targets(run, nil) {
			fields = append(fields, target.Group.String()+" "+target.Path)
		}
		return fields
	}
	recorded := targets()
	slices.Reverse(run.Restarts)
	NewWithT(t).Expect(targets()).To(And(Equal(recorded), HaveLen(6)))
}

func TestTheViolationThatIsNamedDoesNotDependOnWhichCameFirst(t *testing.T) {
	inv := result.Invariant{Violations: []result.Violation{{Message: "b is down"}, {Message: "a is down"}}}
	NewWithT(t).Expect(oneViolation(inv)).To(Equal("a is down"))
}
