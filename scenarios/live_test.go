//go:build live

package scenarios_test

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness"
)

func TestSample(t *testing.T) {
	for _, c := range slices.Concat(librarySample(), furtherSample()) {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			run, err := harness.Run(t.Context(), c.scenario, harness.Options{Dir: t.TempDir()})
			NewWithT(t).Expect(run, err).To(c.want, run.String)
		})
	}
}
