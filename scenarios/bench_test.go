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

	"github.com/prometheus/procfs"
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
	if out := os.Getenv("ROLLDRILL_BENCH_OUT"); out != "" {
		dir = filepath.Join(out, b.Name())
	}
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

func cpu(who int) time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(who, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// peakMemory samples the resident memory of this process and of all that descend from it, until the function
// that it returns is called for the two peaks in MB.
func peakMemory() func() (own, all float64) {
	var own, all int
	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for tick := time.Tick(time.Second); ; {
			procs, _ := procfs.AllProcs()
			family, sum := map[int]bool{os.Getpid(): true}, 0
			for _, p := range procs {
				if stat, err := p.Stat(); err == nil && (family[p.PID] || family[stat.PPID]) {
					family[p.PID] = true
					sum += stat.ResidentMemory()
					if p.PID == os.Getpid() {
						own = max(own, stat.ResidentMemory())
					}
				}
			}
			all = max(all, sum)
			select {
			case <-stop:
				return
			case <-tick:
			}
		}
	}()
	return func() (float64, float64) {
		close(stop)
		<-stopped
		return float64(own) / 1e6, float64(all) / 1e6
	}
}

func BenchmarkHistory(b *testing.B) {
	for _, hops := range []int{1, 3} {
		b.Run(fmt.Sprint(hops, " hops"), func(b *testing.B) {
			own, others := cpu(syscall.RUSAGE_SELF), cpu(syscall.RUSAGE_CHILDREN)
			for b.Loop() {
				rehearse(b, 1, hops)
			}
			own, others = cpu(syscall.RUSAGE_SELF)-own, cpu(syscall.RUSAGE_CHILDREN)-others
			b.ReportMetric((own+others).Seconds()/float64(b.N), "cpu-s/op")
			b.ReportMetric(100*own.Seconds()/(own+others).Seconds(), "harness-cpu-%")
		})
	}
}

func BenchmarkClusters(b *testing.B) {
	for _, clusters := range []int{10, 100} {
		b.Run(fmt.Sprint(clusters), func(b *testing.B) {
			var run result.Run
			peaks := peakMemory()
			for b.Loop() {
				run = rehearse(b, clusters, 1)
			}
			own, all := peaks()
			b.ReportMetric(own, "harness-MB")
			b.ReportMetric(all, "all-MB")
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
			b.ReportMetric(float64(len(recorded.Events)), "events")
		})
	}
}

// BenchmarkMatrixOne times M3 from the swap to the last change to a pod, and to the verdict.
func BenchmarkMatrixOne(b *testing.B) {
	s := harness.Scenario{
		Profile: "matrixone", Releases: map[string]string{"old": realRelease(b, "matrixone", "ce46628"), "new": realRelease(b, "matrixone", "3de66ab")},
		Setup: []harness.Step{{Operator: "old"}, {Apply: "library/manifests/matrixone-fileservice.yaml"}}, Steps: []harness.Step{{Operator: "new"}},
		Invariants: []harness.Invariant{{Name: "timing", Check: func(t *trace.Trace, _ []result.Restart) error {
			var swapped, moved time.Time
			for _, e := range t.Events {
				if e.Step != nil {
					swapped = e.Time
				} else if e.Object != nil && e.Object.Pod != nil {
					moved = e.Time
				}
			}
			b.ReportMetric(moved.Sub(swapped).Seconds(), "roll-s")
			b.ReportMetric(time.Since(swapped).Seconds(), "verdict-s")
			return nil
		}}},
	}
	for b.Loop() {
		if run, err := harness.Run(b.Context(), s, harness.Options{}); run.Verdict != result.Pass || len(run.Restarts) != 11 {
			b.Fatal(err, run)
		}
	}
}
