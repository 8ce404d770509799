package clock_test

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/internal/clock"
)

// TestMain lets the test binary stand for a program. It sleeps for ten hours, prints its wall clock, and becomes a shell.
func TestMain(m *testing.M) {
	if os.Args[0] != "sleeper" {
		os.Exit(m.Run())
	}
	wake := time.After(10 * time.Hour)
	fmt.Println("asleep")
	<-wake
	fmt.Println(time.Now().Unix())
	_ = syscall.Exec("/bin/sh", []string{"sh", "-c", "echo shell; read line"}, nil)
}

func TestAJumpEndsASleepAndLeavesTheWallClock(t *testing.T) {
	g := NewWithT(t)
	self, err := os.Executable()
	g.Expect(err).NotTo(HaveOccurred())
	cmd := &exec.Cmd{Path: self, Args: []string{"sleeper"}}
	g.Expect(cmd.StdinPipe()).Error().NotTo(HaveOccurred())
	stdout, err := cmd.StdoutPipe()
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(clock.StartStopped(cmd)).To(Succeed())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	lines := make(chan string, 3)
	go func() {
		for scanner := bufio.NewScanner(stdout); scanner.Scan(); {
			lines <- scanner.Text()
		}
	}()

	c, err := clock.Redirect(cmd.Process.Pid)
	g.Expect(err).NotTo(HaveOccurred())
	defer c.Close()
	g.Consistently(lines).ShouldNot(Receive(), "it is stopped")
	usedWhileStopped := c.CPUTime()
	g.Expect(cmd.Process.Signal(syscall.SIGCONT)).To(Succeed())
	g.Eventually(lines, time.Minute).Should(Receive(Equal("asleep")))
	g.Expect(c.CPUTime()).To(BeNumerically(">", usedWhileStopped))

	g.Expect(c.Move(9 * time.Hour)).To(Succeed())
	c.Wake()
	g.Consistently(lines).ShouldNot(Receive(), "its time has not come")
	g.Expect(c.Check()).To(Succeed())

	g.Expect(c.Move(time.Hour)).To(Succeed())
	c.Wake()
	var wall string
	g.Eventually(lines, time.Minute).Should(Receive(&wall))
	g.Expect(strconv.ParseInt(wall, 10, 64)).To(BeNumerically("~", time.Now().Unix(), 600))
	g.Eventually(lines, time.Minute).Should(Receive(Equal("shell")))
	g.Expect(c.Check()).To(MatchError(ContainSubstring("another program")))
}

func TestOnlyAGoProgramIsMovable(t *testing.T) {
	g := NewWithT(t)
	self, err := os.Executable()
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(clock.Movable(self)).To(Succeed())
	g.Expect(clock.Movable("/bin/sh")).To(MatchError("it is not a Go program"))
}
