package result_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/result"
)

// tenClusters returns a run of ten clusters in one namespace. The format gets the name of each, and gives its violation.
func tenClusters(format string) result.Run {
	run := result.Run{Invariants: make([]result.Invariant, 1), Timeline: &result.Timeline{}}
	for i := range 10 {
		name := fmt.Sprint("db", i)
		run.Tenants = append(run.Tenants, result.Tenant{Namespace: "ns", Cluster: name, Components: []result.Component{{Name: "fe", Recreated: 1}}})
		voters := []result.Voters{{Component: "fe", Levels: []result.Level{{At: i, Up: 2, Of: 3}}}}
		run.Timeline.Clusters = append(run.Timeline.Clusters, result.Cluster{Name: "ns/" + name, Voters: voters})
		run.Invariants[0].Violations = append(run.Invariants[0].Violations, result.Violation{Message: fmt.Sprintf(format, name)})
	}
	return run
}

func TestViolationsThatDifferOnlyInTheirClusterAreToldOnce(t *testing.T) {
	for _, format := range []string{"ns/%s fe: restarted %[1]s-fe-0", "StatefulSet/ns/%s-fe was deleted", "Widget/other/%s is wrong"} {
		run := tenClusters(format)
		NewWithT(t).Expect(run.Condensed().Invariants[0].Violations).To(ConsistOf(And(
			HaveField("Alike", HaveLen(9)), HaveField("Details", ConsistOf(MatchRegexp(`^and 9 more like it, for \w+/db1, .* and 4 more$`))))), format)
		NewWithT(t).Expect(run).To(Equal(tenClusters(format)), "the run itself has changed")
	}
}

func TestAClusterThatDiffersStandsOut(t *testing.T) {
	g, run := NewWithT(t), tenClusters("ns/%s fe: 2 of 3 voters up")
	violations := run.Invariants[0].Violations
	violations[3].Message = "ns/db3 fe: 1 of 3 voters up"
	violations[4].Details = []string{"db4-fe-0 did not come back"}
	violations[5].Changes = []result.Change{{Path: "spec.x"}}
	run.Tenants[6].Components = []result.Component{{Name: "fe", Recreated: 1, Owing: 1}}
	run.Timeline.Clusters[7].Voters[0].Levels[0].Up = 1

	condensed := run.Condensed()
	g.Expect(condensed.Invariants[0].Violations).To(HaveExactElements(HaveField("Alike", HaveLen(6)), violations[3], violations[4], violations[5]))
	g.Expect(condensed.Tenants).To(HaveExactElements(HaveField("Alike", HaveLen(8)), run.Tenants[6]))
	g.Expect(condensed.Timeline.Clusters[6:8]).To(HaveExactElements(HaveField("Like", "ns/db0"), HaveField("Like", "")))
}

func TestOnlyDoubtsOfOneLineAreCondensed(t *testing.T) {
	run := tenClusters("%s")
	for _, tenant := range run.Tenants {
		run.Doubts = append(run.Doubts, "DB/"+tenant.Name()+" never had a pod", tenant.Name()+" was dialled:\n- name: "+tenant.Cluster)
	}
	NewWithT(t).Expect(run.Condensed().Doubts).To(And(HaveLen(11), ContainElement(HavePrefix("DB/ns/db0 never had a pod\nand 9 more like it"))))
}

func TestOneViolationAboutAWholeFleetIsShort(t *testing.T) {
	run := tenClusters("%s")
	var names []string
	var changes []result.Change
	for _, tenant := range run.Tenants {
		names = append(names, tenant.Name())
		for _, path := range []string{"spec.a", "spec.b"} {
			changes = append(changes, result.Change{Path: path, Object: "StatefulSet " + tenant.Cluster})
		}
	}
	run.Invariants[0].Violations = []result.Violation{{Message: "10 clusters roll at once: " + strings.Join(names, ", "), Changes: changes}}
	NewWithT(t).Expect(run.Condensed().Invariants[0].Violations).To(ConsistOf(And(
		HaveField("Message", HaveSuffix("ns/db4 and 5 more")),
		HaveField("Changes", And(HaveLen(2), HaveEach(HaveField("Object", "StatefulSet db0 and 9 more")))))))
}
