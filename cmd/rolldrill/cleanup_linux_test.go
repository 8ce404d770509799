//go:build exhaustive

package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/prometheus/procfs"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
)

// descendants returns the running processes below one.
func descendants(root int) []procfs.ProcStat {
	var found []procfs.ProcStat
	all, _ := procfs.AllProcs()
	for _, p := range all {
		stat, err := p.Stat()
		if err == nil && stat.PPID == root {
			found = append(found, stat)
			found = append(found, descendants(p.PID)...)
		}
	}
	return found
}

// gone is also true of a zombie, and of a process whose PID has been given to another.
func gone(p procfs.ProcStat) bool {
	process, _ := procfs.NewProc(p.PID)
	now, err := process.Stat()
	return err != nil || now.State == "Z" || now.Starttime != p.Starttime
}

func TestNothingOutlivesARun(t *testing.T) {
	for name, c := range map[string]struct {
		victim string
		signal syscall.Signal
		status int
		says   string
	}{
		"Ctrl-C":       {"", syscall.SIGINT, 3, "the run was cut short: interrupt"},
		"SIGKILL":      {"", syscall.SIGKILL, -1, "the trace stops before the end"},
		"etcd is lost": {"etcd", syscall.SIGKILL, 3, "etcd exited"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := NewWithT(t)
			out := t.TempDir()
			scratch := t.TempDir()
			run := exec.Command("rolldrill", "run", "operator-upgrade", "--release", "new=builtin:starrocks@2+hangs", "--out", out)
			run.Env = append(os.Environ(), "TMPDIR="+scratch)
			g.Expect(run.Start()).To(Succeed())
			defer func() { _ = run.Process.Kill() }()
			traceFile := filepath.Join(out, "operator-upgrade", "trace.jsonl")
			g.Eventually(func() bool {
				logs, _ := filepath.Glob(scratch + "/*/operator-2.log")
				log, _ := os.ReadFile(strings.Join(logs, ""))
				return bytes.Contains(log, []byte("reconciling"))
			}, 5*time.Minute, 100*time.Millisecond).Should(BeTrue())

			started := descendants(run.Process.Pid)
			g.Expect(started).To(ContainElements(HaveField("Comm", "etcd"), HaveField("Comm", "kube-apiserver"), HaveField("Comm", "rolldrill")))
			victim := run.Process.Pid
			if c.victim != "" {
				i := slices.IndexFunc(started, func(p procfs.ProcStat) bool { return p.Comm == c.victim })
				victim = started[i].PID
			}
			g.Expect(syscall.Kill(victim, c.signal)).To(Succeed())
			_ = run.Wait()
			g.Expect(run.ProcessState.ExitCode()).To(Equal(c.status))
			g.Eventually(func() []procfs.ProcStat { return slices.DeleteFunc(slices.Clone(started), gone) }, time.Minute).Should(BeEmpty())
			g.Expect(os.ReadDir(scratch)).To(BeEmpty())

			check := exec.Command("rolldrill", "check", traceFile)
			verdicts, _ := check.Output()
			g.Expect(check.ProcessState.ExitCode()).To(Equal(3))
			g.Expect(string(verdicts)).To(And(ContainSubstring("INCONCLUSIVE  quorum"), ContainSubstring(c.says)))
		})
	}
}

func TestKeepLeavesTheIncidentUpUntilInterrupted(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	scratch := t.TempDir()
	stdout := gbytes.NewBuffer()
	run := exec.Command("rolldrill", "run", "fe-down-during-operator-upgrade", "--keep", "--out", t.TempDir())
	run.Env = append(os.Environ(), "TMPDIR="+scratch)
	run.Stdout = stdout
	g.Expect(run.Start()).To(Succeed())
	defer func() { _ = run.Process.Kill() }()
	g.Eventually(stdout, 5*time.Minute).Should(gbytes.Say(`mysql -h 127.0.0.1 -P \d+`))

	kubeconfig := regexp.MustCompile(`--kubeconfig (\S+)`).FindSubmatch(stdout.Contents())[1]
	config, err := clientcmd.BuildConfigFromFlags("", string(kubeconfig))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(kubernetes.NewForConfigOrDie(config).CoreV1().Pods("default").Get(t.Context(), "sr-fe-0", metav1.GetOptions{})).To(
		HaveField("Status.ContainerStatuses", ConsistOf(HaveField("Ready", false))))
	g.Expect(run.Process.Signal(syscall.SIGINT)).To(Succeed())
	g.Expect(run.Wait()).To(Succeed())
	g.Expect(os.ReadDir(scratch)).To(BeEmpty())
}
