//go:build real

package scenarios_test

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness"
)

// BenchmarkSharedSetup plays one upgrade twice: with a setup of its own, and then from the snapshot of that.
func BenchmarkSharedSetup(b *testing.B) {
	for _, clusters := range []int{1, 30} {
		b.Run(strconv.Itoa(clusters), func(b *testing.B) {
			g, f, upgrade := NewWithT(b), figures{}, starRocksHops(b, clusters, 1)
			file := filepath.Join(b.TempDir(), "bench.yaml")
			g.Expect(os.WriteFile(file, []byte(upgrade.text), 0o644)).To(Succeed())
			s, err := harness.Load(file)
			g.Expect(err).NotTo(HaveOccurred())
			for b.Loop() {
				options := harness.Options{Snapshots: harness.NewSnapshots()}
				play := func(unit string) (text string) {
					began := time.Now()
					run, err := harness.Run(b.Context(), s, options)
					f.add(unit, time.Since(began).Seconds())
					g.Expect(run, err).To(And(HaveField("Restarts", HaveLen(upgrade.restarts)), HaveField("Doubts", BeEmpty())))
					return run.String()
				}
				play("own-setup-s")
				g.Expect(play("restored-s")).To(ContainSubstring("the setup was restored"))
			}
			f.report(b)
		})
	}
}
