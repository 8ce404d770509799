//go:build real

package scenarios_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/rolldrill/rolldrill/clusters/binaries"
	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
	"github.com/rolldrill/rolldrill/reports"
)

// BenchmarkEnvtest is the baseline: plain envtest, started with the same CRDs and stopped.
func BenchmarkEnvtest(b *testing.B) {
	dir, err := binaries.Request{}.Find(b.Context(), func(string) {})
	crds, _ := filepath.Glob(filepath.Join(realRelease(b, "starrocks", "v1.10.2"), "manifests", "starrocks.com_*"))
	if err != nil || crds == nil {
		b.Fatal("no binaries or no CRDs: ", err)
	}
	for b.Loop() {
		env := &envtest.Environment{BinaryAssetsDirectory: dir, CRDDirectoryPaths: crds, UseExistingCluster: new(false), ControlPlaneStartTimeout: time.Minute}
		env.ControlPlane.GetAPIServer().Configure().Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none")
		if _, err := env.Start(); err != nil {
			b.Fatal(err)
		}
		if err := env.Stop(); err != nil {
			b.Fatal(err)
		}
	}
}

// rehearse plays S2, in which every pod restarts, and writes the reports.
func rehearse(b *testing.B, clusters, hops int) result.Run {
	s, dir := fromLibrary("operator-upgrade"), b.TempDir()
	s.Releases["old"], s.Releases["new"] = realRelease(b, "starrocks", "v1.10.2"), realRelease(b, "starrocks", "v1.11.0")
	s.Setup[1].Copies, s.Steps = clusters, slices.Repeat([]harness.Step{{Operator: "new"}, {Operator: "old"}}, hops)[:hops]
	run, err := harness.Run(b.Context(), s, harness.Options{Dir: dir})
	if err != nil || len(run.Restarts) != 8*clusters*hops || run.Doubts != nil {
		b.Fatal(err, run)
	}
	if err := reports.New([]result.Run{run}).Write(dir); err != nil {
		b.Fatal(err)
	}
	return run
}

func BenchmarkHistory(b *testing.B) {
	for _, hops := range []int{1, 3} {
		b.Run(fmt.Sprint(hops, " hops"), func(b *testing.B) {
			for b.Loop() {
				rehearse(b, 1, hops)
			}
		})
	}
}

func BenchmarkClusters(b *testing.B) {
	for _, clusters := range []int{10, 100} {
		b.Run(fmt.Sprint(clusters), func(b *testing.B) {
			var run result.Run
			for b.Loop() {
				run = rehearse(b, clusters, 1)
			}
			began := time.Now()
			file, err := os.Open(run.Trace)
			if err != nil {
				b.Fatal(err)
			}
			defer file.Close()
			recorded, err := trace.Read(file)
			if err != nil || harness.Check(recorded).Verdict != run.Verdict {
				b.Fatal("check disagrees: ", err)
			}
			b.ReportMetric(time.Since(began).Seconds(), "check-s")
			var own syscall.Rusage
			_ = syscall.Getrusage(syscall.RUSAGE_SELF, &own)
			b.ReportMetric(float64(own.Maxrss)/1024, "harness-MB")
		})
	}
}
