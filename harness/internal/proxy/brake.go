package proxy

import (
	"sync"
	"time"
)

const (
	// Each distinct request earns a client repeatsEarned repeated ones. It can save up those, and spareRepeats more.
	repeatsEarned = 10
	spareRepeats  = 100
	// maxBraking is how long a request is held if the client's clock does not jump.
	maxBraking = time.Second
)

// A brake holds the requests of a client that only repeats itself, until time has passed for it. Such a client polls
// without a pause, or wakes itself with each write, and would never be seen at rest. The zero value is ready for concurrent use.
type brake struct {
	mu sync.Mutex
	// allowance is how many repeated requests may still pass, and round how many distinct ones were made lately.
	allowance, round int
	// held counts the requests that wait for lifted to be closed.
	held   int
	lifted chan struct{}
	timer  *time.Timer
}

// earn notes a distinct request, which makes round of them.
func (b *brake) earn(round int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.round = round
	b.allowance = min(b.allowance+repeatsEarned, spareRepeats+repeatsEarned*round)
}

// spend returns when a repeated request may pass.
func (b *brake) spend() {
	b.mu.Lock()
	if b.allowance > 0 {
		b.allowance--
		b.mu.Unlock()
		return
	}
	if b.held == 0 {
		b.lifted = make(chan struct{})
		b.timer = time.AfterFunc(maxBraking, b.TimePassed)
	}
	b.held++
	lifted := b.lifted
	b.mu.Unlock()
	<-lifted
}

// TimePassed lets the held requests go, and one more round after them.
func (b *brake) TimePassed() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.held == 0 {
		return
	}
	b.timer.Stop()
	close(b.lifted)
	b.held, b.allowance = 0, b.round
}

func (b *brake) holding() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.held
}
