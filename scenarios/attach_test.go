//go:build real

package scenarios_test

import (
	"errors"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/clusters/attach/attachtest"
	"github.com/rolldrill/rolldrill/clusters/kind"
	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/scenarios"
)

// TestAttachedLibrary plays each scenario, and then its flaws, on one cluster that it attaches to.
func TestAttachedLibrary(t *testing.T) {
	for _, s := range scenarios.Library() {
		t.Run(s.Name, func(t *testing.T) {
			t.Parallel()
			g := NewWithT(t)
			options := harness.Options{Cluster: new(kind.Options).Start}
			if refusal, refused := errors.AsType[*harness.InputError](harness.Validate(t.Context(), s, options)); refused {
				g.Expect(refusal.Problems).To(HaveEach(ContainSubstring("real nodes cannot play")))
				t.Log("refused: ", refusal)
				return
			}
			options = harness.Options{Kubeconfig: attachtest.Start(t).Kubeconfig}
			for _, c := range casesOf(s) {
				run, err := harness.Run(t.Context(), c.scenario, options)
				g.Expect(run, err).To(c.want, run.String)
			}
		})
	}
}
