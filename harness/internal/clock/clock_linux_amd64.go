package clock

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// Clock is the monotonic clock of one process. It is for one goroutine.
type Clock struct {
	pid int
	// memory is that of the program which the process ran when it was opened. It reads as empty after an exec.
	memory *os.File
	// stubAt is the address of the stub, and seconds the offset that it adds.
	stubAt  int64
	seconds uint64
}

// StartStopped starts a command, and leaves it stopped before its first instruction. SIGCONT lets it run.
// If there is an error, nothing runs.
func StartStopped(cmd *exec.Cmd) error {
	// Only the thread that started a traced process may let go of it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	cmd.SysProcAttr = &syscall.SysProcAttr{Ptrace: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	if err := stopAndDetach(cmd.Process.Pid); err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		return err
	}
	return nil
}

// stopAndDetach waits for the trap with which a traced process begins, and turns it into an ordinary stop.
func stopAndDetach(pid int) error {
	if _, err := unix.Wait4(pid, nil, 0, nil); err != nil {
		return err
	}
	if err := unix.Kill(pid, unix.SIGSTOP); err != nil {
		return err
	}
	return unix.PtraceDetach(pid)
}

// Redirect takes over the clock of a process that StartStopped has started. It leaves the process stopped.
func Redirect(pid int) (*Clock, error) {
	memory, err := os.OpenFile(fmt.Sprintf("/proc/%d/mem", pid), os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	c := &Clock{pid: pid, memory: memory}
	c.stubAt, err = installStub(pid, memory)
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Check returns nil if the process still reads this clock.
func (c *Clock) Check() error {
	code := make([]byte, len(stub))
	_, err := c.memory.ReadAt(code, c.stubAt)
	if err != nil || !bytes.Equal(code, stub) {
		return errors.New("it has replaced itself with another program")
	}
	return nil
}

// Move sets the clock ahead by the whole seconds of a length. A process that sleeps notices only after Wake.
func (c *Clock) Move(length time.Duration) error {
	c.seconds += uint64(length / time.Second)
	_, err := c.memory.WriteAt(binary.LittleEndian.AppendUint64(nil, c.seconds), c.stubAt+offsetInStub)
	return err
}

// Wake has each thread read the clock. When it returns, all are runnable or have run.
func (c *Clock) Wake() {
	// The process or a thread may have ended.
	threads, _ := procfs.AllThreads(c.pid)
	for _, thread := range threads {
		// The runtime uses this signal itself, and sleeps again only after reading the clock.
		_ = unix.Tgkill(c.pid, thread.PID, unix.SIGURG)
	}
}

// CPUTime returns how long the process has run, to the nanosecond. It stands still while every thread sleeps.
func (c *Clock) CPUTime() time.Duration {
	// This is the id that clock_getcpuclockid(3) makes.
	const schedulerClock = 2
	var used unix.Timespec
	_ = unix.ClockGettime(int32(^c.pid<<3|schedulerClock), &used)
	return time.Duration(used.Nano())
}

// Close lets go of the process, whose clock keeps its offset.
func (c *Clock) Close() { _ = c.memory.Close() }
