//go:build real

package scenarios_test

import (
	"bytes"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/procfs"
)

// figures has the values that each iteration of a benchmark has measured, by unit.
type figures map[string][]float64

func (f figures) add(unit string, value float64) { f[unit] = append(f[unit], value) }

// addTime adds a length of time, by itself and as a multiple of the baseline.
func (f figures) addTime(seconds, baseline float64) {
	f.add("s", seconds)
	f.add("B-s", baseline)
	f.add("x-B", seconds/baseline)
}

// report reports the median of each, in place of the time of a whole iteration.
func (f figures) report(b *testing.B) {
	b.ReportMetric(0, "ns/op")
	for unit, values := range f {
		b.ReportMetric(median(values), unit)
	}
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}

// A cost is what a command and all its descendants have used.
type cost struct {
	seconds float64
	ended   time.Time
	// ownMB and allMB are the peaks of resident memory, of the command's own process and of all together.
	ownMB, allMB float64
	// cpu has the seconds of CPU that each process had used when it was last seen, and names its name.
	cpu   map[int]float64
	names map[int]string
}

// cpuOf sums the seconds of the processes with these names, as the kernel cuts them to 15 bytes. With no name it sums all.
func (c cost) cpuOf(names ...string) (seconds float64) {
	for pid, used := range c.cpu {
		if names == nil || slices.Contains(names, c.names[pid]) {
			seconds += used
		}
	}
	return seconds
}

// measure runs a command, which must end with the given exit status. It looks at the processes five times a second.
func measure(b *testing.B, cmd *exec.Cmd, status int) cost {
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr = &output, &output
	c := cost{cpu: map[int]float64{}, names: map[int]string{}}
	began := time.Now()
	if err := cmd.Start(); err != nil {
		b.Fatal(err)
	}
	ended := make(chan time.Time)
	go func() {
		_ = cmd.Wait()
		ended <- time.Now()
	}()
	for tick := time.Tick(200 * time.Millisecond); c.ended.IsZero(); {
		select {
		case c.ended = <-ended:
		case <-tick:
			c.sample(cmd.Process.Pid)
		}
	}
	if cmd.ProcessState.ExitCode() != status {
		b.Fatalf("%s: %s, want %d:\n%s", cmd, cmd.ProcessState, status, &output)
	}
	c.seconds = c.ended.Sub(began).Seconds()
	return c
}

func (c *cost) sample(root int) {
	procs, _ := procfs.AllProcs()
	children := map[int][]procfs.ProcStat{}
	var family []procfs.ProcStat
	for _, p := range procs {
		stat, err := p.Stat()
		if err != nil {
			continue
		}
		children[stat.PPID] = append(children[stat.PPID], stat)
		if stat.PID == root {
			family = append(family, stat)
			c.ownMB = max(c.ownMB, float64(stat.ResidentMemory())/1e6)
		}
	}
	resident := 0
	for i := 0; i < len(family); i++ {
		stat := family[i]
		family = append(family, children[stat.PID]...)
		resident += stat.ResidentMemory()
		c.cpu[stat.PID], c.names[stat.PID] = stat.CPUTime(), stat.Comm
	}
	c.allMB = max(c.allMB, float64(resident)/1e6)
}

// buildCommand returns the path of a rolldrill that it has built.
func buildCommand(b *testing.B) string {
	program := filepath.Join(b.TempDir(), "rolldrill")
	output, err := exec.CommandContext(b.Context(), "go", "build", "-o", program, "../cmd/rolldrill").CombinedOutput()
	if err != nil {
		b.Fatalf("%v: %s", err, output)
	}
	return program
}
