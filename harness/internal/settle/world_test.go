package settle_test

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/rolldrill/rolldrill/harness/internal/activity"
	"github.com/rolldrill/rolldrill/harness/internal/settle"
)

const (
	patience = time.Minute
	horizon  = 10 * time.Second
)

// A world stands for a run. It is the settler's clock, history, signal and gate, and its time passes only while the settler sleeps.
// The operator's time also passes when the settler has it jump.
type world struct {
	config settle.Config

	elapsed time.Duration
	// script holds changes to the world, each of which is made when its time has come.
	script map[time.Duration]func()

	// jumps has the length of each jump, and jumped their sum. timers are due on the operator's clock.
	jumps  []time.Duration
	jumped time.Duration
	timers map[time.Duration]func()
	// obstacle keeps that clock from being moved at all, and refusals is the number of jumps that will be refused.
	obstacle string
	refusals int
	// asked has the requests that the operator has made lately.
	asked map[string]bool

	tally                     activity.Tally
	resources, restarts       int
	wanted                    int
	behind, stuck, noClusters bool
	running                   bool
	reading                   activity.Reading
	queues                    activity.Queues
	held                      activity.Held
	missingProof              string
	crash                     error
	noOperator, setup         bool

	mu sync.Mutex
	// released has the names of the transitions that were applied, and releasedAt the real time of the last.
	released   []string
	releasedAt time.Duration
	progress   []string
	// afterRelease is called with the name of each.
	afterRelease func(string)
}

// newWorld returns one that is at rest, with an operator that reports its queues.
func newWorld() *world {
	w := &world{script: map[time.Duration]func(){}, timers: map[time.Duration]func(){}, asked: map[string]bool{}, afterRelease: func(string) {}}
	w.queues = activity.Queues{Done: map[string]float64{"db": 1}, ReportsOutcomes: true}
	w.config = settle.Config{
		Clock: w, OperatorClock: w, History: w, Patience: patience, TimerHorizon: horizon,
		Running:        func() bool { return w.running },
		Signals:        []settle.Signal{w.read},
		CaughtUp:       func(context.Context) (bool, error) { return !w.behind, nil },
		Gates:          []settle.Gate{func(context.Context) (activity.Held, error) { return w.held, nil }},
		ForgetRequests: func() { clear(w.asked) },
		ReleaseWatches: func() bool { return false },
		MissingProof:   func() string { return w.missingProof },
		Supervise:      func(context.Context) (bool, error) { return false, w.crash },
		Releasing:      func() {},
		Progress:       func(line string) { w.progress = append(w.progress, line) },
	}
	return w
}

// take returns a flag and clears it.
func take(flag *bool) bool {
	was := *flag
	*flag = false
	return was
}

func (w *world) settler() *settle.Settler {
	s := settle.New(w.config)
	s.BeginStep(!w.setup)
	s.OperatorStarted()
	if w.noOperator {
		s.OperatorStopped()
	}
	return s
}

func (w *world) read(context.Context) (activity.Reading, error) {
	reading := w.reading
	reading.Operator = new(w.queues)
	return reading, nil
}

func (w *world) recordChange() {
	w.tally.Events++
	w.tally.Changes++
}

func (w *world) recordProgress() {
	w.recordChange()
	w.tally.Progress++
}

// operatorTime is how much time has passed for the operator.
func (w *world) operatorTime() time.Duration { return w.elapsed + w.jumped }

// after sets a timer of the operator.
func (w *world) after(length time.Duration, f func()) {
	at := w.operatorTime() + length
	for w.timers[at] != nil {
		at++
	}
	w.timers[at] = f
}

// every has the operator do something again and again, with a pause after each time.
func (w *world) every(pause time.Duration, f func()) {
	w.after(pause, func() {
		f()
		w.every(pause, f)
	})
}

// request has the operator ask the API server something.
func (w *world) request(path string) {
	w.reading.Work++
	if !w.asked[path] {
		w.asked[path] = true
		w.reading.Distinct++
	}
}

func (w *world) Obstacle() string { return w.obstacle }

func (w *world) Jump(length time.Duration) bool {
	if w.refusals > 0 {
		w.refusals--
		return false
	}
	w.jumps = append(w.jumps, length)
	w.jumped += length
	runDue(w.timers, w.operatorTime())
	return true
}

// runDue runs and removes the functions whose time has come, in order.
func runDue(functions map[time.Duration]func(), now time.Duration) {
	for _, at := range slices.Sorted(maps.Keys(functions)) {
		if at <= now {
			f := functions[at]
			delete(functions, at)
			f()
		}
	}
}

// hold has the gate hold one transition for each name.
func (w *world) hold(names ...string) {
	for _, name := range names {
		w.held.Transitions = append(w.held.Transitions, activity.Transition{Verb: "starting", Name: name, Apply: func(context.Context) error {
			w.apply(name)
			return nil
		}})
	}
}

func (w *world) apply(name string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	var rest []activity.Transition
	for _, transition := range w.held.Transitions {
		if transition.Name != name {
			rest = append(rest, transition)
		}
	}
	w.held.Transitions = rest
	w.released = append(w.released, name)
	w.releasedAt = w.elapsed
	w.restarts++
	w.recordProgress()
	w.afterRelease(name)
}

func (w *world) Now() time.Time { return time.Unix(1, 0).Add(w.elapsed) }

func (w *world) Sleep(ctx context.Context, length time.Duration) error {
	w.elapsed += length
	runDue(w.script, w.elapsed)
	runDue(w.timers, w.operatorTime())
	return context.Cause(ctx)
}

func (w *world) Tally() activity.Tally       { return w.tally }
func (w *world) Size() (pods, resources int) { return 3, w.resources }
func (w *world) Rollout() (done, wanted int) { return w.restarts, w.wanted }
func (w *world) HasClusters() bool           { return !w.noClusters }
func (w *world) Converged() bool             { return !w.stuck }
func (w *world) RestartsInStep() int         { return w.restarts }
