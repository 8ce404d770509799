//go:build real

package scenarios_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/rolldrill/rolldrill/clusters/binaries"
	ownenvtest "github.com/rolldrill/rolldrill/clusters/envtest"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
	"github.com/rolldrill/rolldrill/reports"
)

const oneCluster = "library/manifests/starrocks-3.3.yaml"

// floor names the processes whose CPU no change to the harness's own code can save.
var floor = []string{"etcd", "kube-apiserver", "operator"}

// baseline returns B: the seconds that plain envtest takes to start with the StarRocks CRDs, and to stop.
func baseline(b *testing.B) float64 {
	g := NewWithT(b)
	dir, err := binaries.Request{}.Find(b.Context(), func(string) {})
	g.Expect(err).NotTo(HaveOccurred())
	crds, _ := filepath.Glob(filepath.Join(realRelease(b, "starrocks", "v1.10.2"), "manifests", "starrocks.com_*"))
	g.Expect(crds).NotTo(BeEmpty())

	ownenvtest.Hush()
	began := time.Now()
	env := &envtest.Environment{BinaryAssetsDirectory: dir, CRDDirectoryPaths: crds, UseExistingCluster: new(false), ControlPlaneStartTimeout: time.Minute}
	env.ControlPlane.GetAPIServer().Configure().Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none")
	g.Expect(env.Start()).Error().NotTo(HaveOccurred())
	g.Expect(env.Stop()).To(Succeed())
	return time.Since(began).Seconds()
}

// A rehearsal is a scenario file, and what rolldrill must make of it.
type rehearsal struct {
	text             string
	status, restarts int
}

func absolute(b *testing.B, path string) string {
	abs, err := filepath.Abs(path)
	NewWithT(b).Expect(err).NotTo(HaveOccurred())
	return abs
}

// starRocksHops goes back and forth between two releases, and every pod restarts each time.
func starRocksHops(b *testing.B, clusters, hops int) rehearsal {
	steps := slices.Repeat([]string{"operator: new", "operator: old"}, hops)[:hops]
	return rehearsal{status: 1, restarts: 8 * clusters * hops, text: fmt.Sprintf(`{apiVersion: rolldrill/v1, kind: Scenario, name: bench,
  profile: starrocks, releases: {old: %q, new: %q}, setup: [operator: old, {apply: %q, copies: %d}], steps: [%s],
  invariants: [no-restart, quorum, spec-untouched, objects-survive, no-rejected-writes, converges]}`,
		realRelease(b, "starrocks", "v1.10.2"), realRelease(b, "starrocks", "v1.11.0"), absolute(b, oneCluster), clusters, strings.Join(steps, ", "))}
}

// outFolder returns one for a benchmark's traces and reports. They are kept if ROLLDRILL_BENCH_OUT names a place.
func outFolder(b *testing.B) string {
	return filepath.Join(cmp.Or(os.Getenv("ROLLDRILL_BENCH_OUT"), b.TempDir()), b.Name())
}

// onlyRun returns the run in a folder of reports. It must have left nothing in doubt.
func onlyRun(b *testing.B, out string) result.Run {
	g := NewWithT(b)
	text, err := os.ReadFile(filepath.Join(out, "result.json"))
	g.Expect(err).NotTo(HaveOccurred())
	var report reports.Report
	g.Expect(json.Unmarshal(text, &report)).To(Succeed())
	g.Expect(report.Runs).To(HaveExactElements(HaveField("Doubts", BeEmpty())))
	return report.Runs[0]
}

// play returns the cost of the command, from its start to its reports, and the file of the trace.
func (r rehearsal) play(b *testing.B, program string) (cost, string) {
	g := NewWithT(b)
	file, out := filepath.Join(b.TempDir(), "bench.yaml"), outFolder(b)
	g.Expect(os.WriteFile(file, []byte(r.text), 0o644)).To(Succeed())
	spent := measure(b, exec.CommandContext(b.Context(), program, "run", file, "--out", out), r.status)
	g.Expect(len(onlyRun(b, out).Restarts)).To(Equal(r.restarts))
	return spent, filepath.Join(out, "bench", "trace.jsonl")
}

// BenchmarkClusters upgrades fleets. If ROLLDRILL_BENCH_RIG names a program, it does the same work in turn with rolldrill.
func BenchmarkClusters(b *testing.B) {
	program, rig := buildCommand(b), os.Getenv("ROLLDRILL_BENCH_RIG")
	// This fills the caches.
	starRocksHops(b, 1, 1).play(b, program)
	for _, clusters := range []int{1, 30, 100} {
		b.Run(strconv.Itoa(clusters), func(b *testing.B) {
			f := figures{}
			for b.Loop() {
				unit := baseline(b)
				spent, _ := starRocksHops(b, clusters, 1).play(b, program)
				f.addTime(spent.seconds, unit)
				f.add("harness-MB", spent.ownMB)
				f.add("all-MB", spent.allMB)
				f.add("all-cpu-s", spent.cpuOf())
				f.add("floor-cpu-s", spent.cpuOf(floor...))
				f.add("controllers-cpu-s", spent.cpuOf("kube-controller"))
				if rig == "" {
					continue
				}
				old, next := realRelease(b, "starrocks", "v1.10.2"), realRelease(b, "starrocks", "v1.11.0")
				peer := measure(b, exec.CommandContext(b.Context(), rig, old, next, absolute(b, oneCluster), strconv.Itoa(clusters)), 0)
				f.add("rig-s", peer.seconds)
				f.add("rig-cpu-s", peer.cpuOf())
				f.add("x-rig", spent.seconds/peer.seconds)
			}
			f.report(b)
		})
	}
}

// BenchmarkFurtherHop compares a history of five hops with one of one.
func BenchmarkFurtherHop(b *testing.B) {
	program, f := buildCommand(b), figures{}
	starRocksHops(b, 1, 1).play(b, program)
	for b.Loop() {
		unit := baseline(b)
		one, _ := starRocksHops(b, 1, 1).play(b, program)
		five, _ := starRocksHops(b, 1, 5).play(b, program)
		f.addTime((five.seconds-one.seconds)/4, unit)
		f.add("floor-cpu-s", (five.cpuOf(floor...)-one.cpuOf(floor...))/4)
		f.add("all-cpu-s", (five.cpuOf()-one.cpuOf())/4)
	}
	f.report(b)
}

// BenchmarkMatrixOne times M3 from the swap to the reports.
func BenchmarkMatrixOne(b *testing.B) {
	m3 := rehearsal{restarts: 11, text: fmt.Sprintf(`{apiVersion: rolldrill/v1, kind: Scenario, name: bench, profile: matrixone,
  releases: {old: %q, new: %q}, setup: [operator: old, apply: %q], steps: [operator: new], invariants: [quorum, converges, config-valid]}`,
		realRelease(b, "matrixone", "ce46628"), realRelease(b, "matrixone", "3de66ab"), absolute(b, "library/manifests/matrixone-fileservice.yaml"))}
	program, f := buildCommand(b), figures{}
	for b.Loop() {
		unit := baseline(b)
		spent, traceFile := m3.play(b, program)
		f.addTime(spent.ended.Sub(lastStepBegan(b, traceFile)).Seconds(), unit)
	}
	f.report(b)
}

func lastStepBegan(b *testing.B, traceFile string) (began time.Time) {
	g := NewWithT(b)
	file, err := os.Open(traceFile)
	g.Expect(err).NotTo(HaveOccurred())
	defer file.Close()
	recorded, err := trace.Read(file)
	g.Expect(err).NotTo(HaveOccurred())
	for _, e := range recorded.Events {
		if e.Step != nil {
			began = e.Time
		}
	}
	return began
}
