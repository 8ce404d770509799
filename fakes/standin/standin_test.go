package standin

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// The manifests are put together from strings, and some flaws edit them.
func TestEveryManifestIsAnObject(t *testing.T) {
	g := NewWithT(t)
	for _, s := range All() {
		var allFlaws []string
		for _, flaw := range s.Flaws {
			g.Expect(allFlaws).NotTo(ContainElement(flaw[0]), "%s has a flaw twice", s.Name)
			allFlaws = append(allFlaws, flaw[0])
		}
		for _, version := range s.Versions {
			for _, flaws := range [][]string{nil, allFlaws} {
				g.Expect(kinds(g, s.Manifests(version, flaws))).To(ContainElements("ClusterRole", "Deployment"), "%s@%s", s.Name, version)
			}
		}
	}
}

func kinds(g *WithT, manifests string) (found []string) {
	for document := range strings.SplitSeq(manifests, "\n---\n") {
		if strings.TrimSpace(document) == "" {
			continue
		}
		var object metav1.PartialObjectMetadata
		g.Expect(yaml.Unmarshal([]byte(document), &object)).To(Succeed(), document)
		g.Expect(object.Name).NotTo(BeEmpty(), document)
		found = append(found, object.Kind)
	}
	return found
}

func TestOnlyAStandInWithAToolTakesArguments(t *testing.T) {
	NewWithT(t).Expect(run("hdfs", "2", []string{"in-turn", "--", "migrate"})).To(MatchError("hdfs has no tool"))
}
