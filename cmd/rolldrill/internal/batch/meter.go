package batch

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/harness/result"
)

// A certainty says how well the number of runs that are left is known. It stands before that number.
type certainty string

const (
	exactly certainty = ""
	roughly certainty = "about "
	atMost  certainty = "at most "
)

// A meter estimates how long the rest of a batch takes, from the runs that have been played. It is safe for concurrent use.
type meter struct {
	mu sync.Mutex
	// left counts the runs that have not ended, of which atOnce are played at a time.
	left, atOnce int
	certainty    certainty
	// done includes the runs that needed no playing. played does not, and spent is the sum of their times.
	done, played int
	spent        time.Duration
}

// expect says what is still to come.
func (m *meter) expect(how certainty, runs, atOnce int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.certainty, m.left, m.atOnce = how, runs, atOnce
}

// extend adds a run that was not foreseen.
func (m *meter) extend() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.left++
}

// skip counts a run that needs no playing, and so says nothing about the time of the others.
func (m *meter) skip() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.done++
	m.left = max(0, m.left-1)
}

// count adds a run that has been played.
func (m *meter) count(took time.Duration) {
	m.skip()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.played++
	m.spent += took
}

// line reads like "3 of 12 runs done, about 2m10s left". It is "" if nothing is left, or nothing has been played.
func (m *meter) line() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.left == 0 || m.played == 0 {
		return ""
	}
	rounds := (m.left + m.atOnce - 1) / m.atOnce
	estimate := roundEstimate(m.spent / time.Duration(m.played) * time.Duration(rounds))
	bound := "about"
	if m.certainty == atMost {
		bound = "up to about"
	}
	return fmt.Sprintf("%d of %s%d runs done, %s %s left", m.done, m.certainty, m.done+m.left, bound, estimate)
}

// roundEstimate reads like "40s", "2m10s" or "1h5m". The longer the time, the less exact it is.
func roundEstimate(d time.Duration) string {
	step := time.Second
	if d > 10*time.Minute {
		step = time.Minute
	} else if d > time.Minute {
		step = 10 * time.Second
	}
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(max(d.Round(step), time.Second).String())
}

// playMetered is Play, followed by a line of progress if more runs are to come.
func (b *Batch) playMetered(ctx context.Context, s harness.Scenario, options harness.Options) result.Run {
	began := time.Now()
	run := b.Play(ctx, s, options)
	b.meter.count(time.Since(began))
	b.showProgress(ctx)
	return run
}

func (b *Batch) showProgress(ctx context.Context) {
	line := b.meter.line()
	if line != "" && ctx.Err() == nil {
		b.Progress(line)
	}
}
