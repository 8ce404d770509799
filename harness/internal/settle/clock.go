package settle

import (
	"context"
	"sync"
	"time"
)

// OperatorClock is the time as the operator and its companions know it. It runs with the Clock, and may also jump.
type OperatorClock interface {
	// Obstacle says why it cannot jump, or returns "".
	Obstacle() string
	// Jump moves it ahead by whole seconds. It does nothing, and returns false, if a program has begun to work again.
	Jump(time.Duration) bool
}

// jumps counts how far the operator's clock is ahead of real time. It is safe for concurrent use.
type jumps struct {
	// mu is held through each jump, so that nothing which a jump has woken is told the time from before it.
	mu  sync.Mutex
	sum time.Duration
}

// add has a clock jump, and reports whether it did.
func (j *jumps) add(clock OperatorClock, length time.Duration) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	jumped := clock.Jump(length)
	if jumped {
		j.sum += length
	}
	return jumped
}

func (j *jumps) total() time.Duration {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.sum
}

// Clock is real time as a Settler knows it.
type Clock interface {
	Now() time.Time
	// Sleep waits for a length of time. If the context ends first, it returns the cause.
	Sleep(context.Context, time.Duration) error
}

// WallClock is the machine's clock.
type WallClock struct{}

// Now returns the current time.
func (WallClock) Now() time.Time { return time.Now() }

// Sleep waits in real time.
func (WallClock) Sleep(ctx context.Context, length time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(length):
		return nil
	}
}
