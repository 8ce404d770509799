package clock

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

const (
	probeName = "rolldrill-clock-probe"
	probeJump = 1000 * time.Hour
)

// The probe must take over before main, which in a user's test binary is not ours.
// It says that it has read the clock, and exits with 0 if the clock has jumped by the time that its input ends.
func init() {
	if len(os.Args) == 0 || os.Args[0] != probeName {
		return
	}
	start := time.Now()
	fmt.Println("started")
	_, _ = os.Stdin.Read(make([]byte, 1))
	if time.Since(start) < probeJump {
		os.Exit(1)
	}
	os.Exit(0)
}

// Prove returns nil if this machine lets a clock be moved. It tries that once, on another process of this executable.
func Prove() error { return proof() }

var proof = sync.OnceValue(func() error {
	if err := runProbe(); err != nil {
		return fmt.Errorf("this kernel does not allow it: %w", err)
	}
	return nil
})

func runProbe() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	probe := &exec.Cmd{Path: self, Args: []string{probeName}, Env: []string{}}
	input, err := probe.StdinPipe()
	if err != nil {
		return err
	}
	output, err := probe.StdoutPipe()
	if err != nil {
		return err
	}
	if err := StartStopped(probe); err != nil {
		return err
	}
	if err := jumpProbe(probe.Process, bufio.NewReader(output)); err != nil {
		_ = probe.Process.Kill()
		_ = probe.Wait()
		return err
	}
	_ = input.Close()
	if err := probe.Wait(); err != nil {
		return errors.New("a probe did not see its clock move")
	}
	return nil
}

func jumpProbe(probe *os.Process, output *bufio.Reader) error {
	clock, err := Redirect(probe.Pid)
	if err != nil {
		return err
	}
	defer clock.Close()
	if err := probe.Signal(syscall.SIGCONT); err != nil {
		return err
	}
	if _, err := output.ReadString('\n'); err != nil {
		return err
	}
	return clock.Move(probeJump)
}
