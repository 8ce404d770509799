package program

import (
	"errors"
	"fmt"
	"syscall"
	"time"

	"github.com/rolldrill/rolldrill/harness/internal/clock"
	"github.com/rolldrill/rolldrill/harness/internal/probe"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// arrivalTime is given to a request that a program has just sent, to reach the proxy's count.
const arrivalTime = 2 * time.Millisecond

// run starts the process, and takes over its clock where that is possible. A tool keeps its own time.
func (p *Program) run() error {
	if p.Role == trace.RoleTool {
		return p.process.Start()
	}
	p.clockErr = clock.Movable(p.Release.Program)
	if p.clockErr != nil {
		return p.process.Start()
	}
	stopped, err := p.process.StartStopped()
	if err != nil {
		return err
	}
	if !stopped {
		p.clockErr = errors.New("it may not be traced")
		return nil
	}
	pids := probe.Children(p.process.Group())
	if len(pids) != 1 {
		return fmt.Errorf("the sandbox has %d processes in place of the program", len(pids))
	}
	p.clock, p.clockErr = clock.Redirect(pids[0])
	if p.clockErr == nil {
		p.OnStop(p.clock.Close)
	}
	return syscall.Kill(pids[0], syscall.SIGCONT)
}

// checkClock returns why the program's clock cannot be moved, or nil. Once there is a reason, it stays.
func (p *Program) checkClock() error {
	if p.clockErr == nil {
		p.clockErr = p.clock.Check()
	}
	// The work may be done by that other process, whose clock is its own.
	if p.clockErr == nil && len(probe.Children(p.process.Group())) > 1 {
		p.clockErr = errors.New("it has started another program")
	}
	return p.clockErr
}

// Clocks are those of the operator and its companions, which move together or not at all.
type Clocks struct{ supervisor *Supervisor }

// Clocks returns the clocks of whatever runs when they are used.
func (s *Supervisor) Clocks() Clocks { return Clocks{s} }

func (c Clocks) programs() (programs []*Program) {
	for _, p := range c.supervisor.running {
		if p.Role != trace.RoleTool {
			programs = append(programs, p)
		}
	}
	return programs
}

// Obstacle says why the clocks cannot be moved, or returns "".
func (c Clocks) Obstacle() string {
	for _, p := range c.programs() {
		if err := p.checkClock(); err != nil {
			return fmt.Sprintf("the clock of %s cannot be moved, because %v", p.Name, err)
		}
	}
	return ""
}

// Jump moves the clocks ahead by whole seconds, and reports whether it did. It does not if there is an Obstacle.
//
// Deadlines jump too, and a program that misses that of its lease exits. So nothing is moved if a program
// has a request in flight or has run at all since Jump was called.
func (c Clocks) Jump(length time.Duration) bool {
	programs := c.programs()
	used := make([]time.Duration, len(programs))
	var groups []int
	for i, p := range programs {
		if p.clockErr != nil {
			return false
		}
		used[i] = p.clock.CPUTime()
		groups = append(groups, p.process.Group())
	}
	if new(probe.Threads).Running(groups) {
		return false
	}
	time.Sleep(arrivalTime)
	for i, p := range programs {
		traffic := p.proxy.Traffic()
		if traffic.InFlight+traffic.Background > 0 || p.clock.CPUTime() != used[i] {
			return false
		}
	}
	moved := true
	for _, p := range programs {
		if err := p.clock.Jump(length); err != nil {
			p.clockErr, moved = err, false
		}
	}
	return moved
}

// ForgetRequests has each request of the programs count as distinct once more.
func (s *Supervisor) ForgetRequests() {
	for _, p := range s.running {
		p.proxy.ForgetRequests()
	}
}
