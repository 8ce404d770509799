package settle

import (
	"context"
	"time"
)

// Clock is the time as a Settler knows it.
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
