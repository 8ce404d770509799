//go:build exhaustive

package harness_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/prometheus/procfs"
	"go.uber.org/goleak"

	"github.com/rolldrill/rolldrill/harness"
	. "github.com/rolldrill/rolldrill/harness/matchers"
)

// It is not parallel, so that whatever appears meanwhile is its own.
func TestARunLeavesNoGoroutineSocketOrFile(t *testing.T) {
	g, scratch := NewWithT(t), t.TempDir()
	t.Setenv("TMPDIR", scratch)
	play := func() {
		g.Expect(harness.Run(t.Context(), starRocksUpgrade("", harness.Invariant{Name: "no-restart"}), harness.Options{})).To(Pass())
	}
	descriptors := func() (open []string) {
		self, _ := procfs.Self()
		open, _ = self.FileDescriptorTargets()
		// envtest never closes the lock files with which it chose its ports.
		return slices.DeleteFunc(open, func(target string) bool { return target == "" || strings.Contains(target, "kubebuilder-envtest") })
	}
	// Libraries start some things once.
	play()
	running, open := goleak.IgnoreCurrent(), descriptors()
	play()
	g.Eventually(func() error { return goleak.Find(running) }, "20s").Should(Succeed())
	g.Eventually(descriptors, "20s").Should(HaveEach(BeElementOf(open)))
	g.Expect(os.ReadDir(scratch)).To(BeEmpty())
}
