package podnet_test

import (
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"

	"github.com/rolldrill/rolldrill/harness/trace"
)

func TestTheScenarioChoosesALeaderThatIsUp(t *testing.T) {
	g, c := NewWithT(t), newCluster(t)
	c.setPod(t, "db-0", reachable, true)
	c.setPod(t, "db-1", "198.18.0.3", false)
	lead := func(name string) error {
		return c.Lead(t.Context(), types.NamespacedName{Namespace: "shop", Name: name})
	}

	g.Expect(lead("db-1")).To(MatchError("it is not up"))
	g.Expect(lead("db-9")).To(MatchError("no cluster has a pod of that name"))
	g.Expect(lead("db-0")).To(Succeed())
	g.Expect(c.journal.Trace().Events).To(HaveExactElements(
		And(HaveField("Member.Pod", "db-0"), HaveField("Member.Leader", true), HaveField("Member.By", trace.ByScenario))))
}
