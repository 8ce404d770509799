//go:build exhaustive

package scenarios_test

import (
	"flag"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness"
)

var record = flag.Bool("record", false, "store the trace of each case that comes out right in testdata/traces")

func TestLibrary(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "scenario library")
}

var _ = Describe("the library", func() {
	for _, c := range libraryCases() {
		label := "correct"
		if c.flawed {
			label = "flawed"
		}
		It(c.name, Label(c.scenario.Labels...), Label(label), func(ctx SpecContext) {
			run, err := harness.Run(ctx, c.scenario, harness.Options{Dir: GinkgoT().TempDir()})
			Expect(run, err).To(c.want, run.String)
			if *record {
				Expect(storeTrace(c, run.Trace)).To(Succeed())
			}
		})
	}
})
