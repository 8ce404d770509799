package settle_test

import (
	"context"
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
type world struct {
	config settle.Config

	elapsed time.Duration
	// script holds changes to the world, each of which is made when its time has come.
	script map[time.Duration]func()

	tally                     activity.Tally
	resources, restarts       int
	behind, stuck, noClusters bool
	running                   bool
	reading                   activity.Reading
	queues                    activity.Queues
	held                      activity.Held
	missingProof              string
	crash                     error
	noOperator                bool

	mu sync.Mutex
	// released has the names of the transitions that were applied, and releasedAt the time of the last.
	released   []string
	releasedAt time.Duration
	progress   []string
}

// newWorld returns one that is at rest, with an operator that reports its queues.
func newWorld() *world {
	w := &world{script: map[time.Duration]func(){}, queues: activity.Queues{Done: map[string]float64{"db": 1}}}
	w.config = settle.Config{
		Clock: w, History: w, Patience: patience, TimerHorizon: horizon,
		Running:        func() bool { return w.running },
		Signals:        []settle.Signal{w.read},
		CaughtUp:       func(context.Context) (bool, error) { return !w.behind, nil },
		Gates:          []settle.Gate{func(context.Context) (activity.Held, error) { return w.held, nil }},
		ReleaseWatches: func() bool { return false },
		MissingProof:   func() string { return w.missingProof },
		Supervise:      func(context.Context) (bool, error) { return false, w.crash },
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

func (w *world) recordProgress() {
	w.tally.Events++
	w.tally.Progress++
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
}

func (w *world) Now() time.Time { return time.Unix(1, 0).Add(w.elapsed) }

func (w *world) Sleep(ctx context.Context, length time.Duration) error {
	w.elapsed += length
	for at, change := range w.script {
		if at <= w.elapsed {
			delete(w.script, at)
			change()
		}
	}
	return context.Cause(ctx)
}

func (w *world) Tally() activity.Tally       { return w.tally }
func (w *world) Size() (pods, resources int) { return 3, w.resources }
func (w *world) HasClusters() bool           { return !w.noClusters }
func (w *world) Converged() bool             { return !w.stuck }
func (w *world) RestartsInStep() int         { return w.restarts }
