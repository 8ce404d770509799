//go:build real

package binaries

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/clusters/envtest"
)

// TestBuildFromModules compiles Kubernetes, which takes many minutes: make test-modules.
func TestBuildFromModules(t *testing.T) {
	g := NewWithT(t)
	emptyCache(t)
	dir, err := Request{}.find(t.Context(), func(line string) { t.Log(line) }, []source{{"Go modules", fromModules}})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(Request{Dir: dir, Version: defaultVersion}.Validate()).To(Succeed(), "the version is linked in")

	plane, err := envtest.Start(t.Context(), dir)
	g.Expect(err).NotTo(HaveOccurred())
	defer func() { g.Expect(plane.Stop()).To(Succeed()) }()
	g.Expect(plane.StartControllers(t.Context())).To(Succeed())
}
