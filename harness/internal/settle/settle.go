// Package settle decides when a step waits, when it releases what is held, and when it ends.
//
// It knows no client and no process. Signals tell it what is at work, gates tell it what is held
// back, and it lets time pass on the operator's clock when all is at rest. See docs/settling.md.
package settle

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/rolldrill/rolldrill/harness/internal/activity"
)

// A Signal says whether something is at work.
type Signal func(context.Context) (activity.Reading, error)

// A Gate says what it is holding back. It is asked only when the system has settled.
type Gate func(context.Context) (activity.Held, error)

// History answers from what the run has recorded.
type History interface {
	Tally() activity.Tally
	// Size counts the pods and the product's resources that exist.
	Size() (pods, resources int)
	// Rollout counts the pods that are up to date and ready, and those that the workloads want.
	Rollout() (done, wanted int)
	// HasClusters reports whether there is anything for the operator to manage.
	HasClusters() bool
	// Converged reports whether the desired state has been reached.
	Converged() bool
	// RestartsInStep counts the pods that have gone down in the current step.
	RestartsInStep() int
}

// Config is all that a Settler knows of a run. None of its functions may be nil.
type Config struct {
	Clock         Clock
	OperatorClock OperatorClock
	History       History

	// Running reports whether a thread of the control plane or of a program could run at this moment.
	Running func() bool
	// Signals are read in order until one is busy, so the cheap ones should come first. CostlySignals follow
	// them, except after a jump that has brought no progress.
	Signals, CostlySignals []Signal
	// CaughtUp reports whether the current state of every object has been recorded. It is asked last, since it costs most.
	CaughtUp func(context.Context) (bool, error)
	// Gates are asked in order.
	Gates []Gate
	// ForgetRequests has each request of the programs count as distinct once more.
	ForgetRequests func()
	// ReleaseWatches lets watches that a fault has held back catch up, and reports whether there were any.
	ReleaseWatches func() bool
	// MissingProof says what the operator has not yet been seen to look at in this step, or returns "".
	MissingProof func() string
	// Supervise is called before every wait. It starts again what a fault has killed, and reports
	// whether there was anything. Its error ends the step. It may call OperatorStarted and Await,
	// so the operator and its counters may be new after any wait.
	Supervise func(context.Context) (restarted bool, err error)
	// Releasing is called before transitions are released, while the system is still settled.
	Releasing func()
	// Progress is told what is released and, in a long step, how far it has got.
	Progress func(string)

	// Patience is how long a step may go without progress.
	Patience time.Duration
	// TimerHorizon is the real time that the operator is given to act on what no jump brings closer.
	TimerHorizon time.Duration
	// WaitTimers has the horizon waited out even where nothing suggests a timer.
	WaitTimers bool
	// Remote says that the cluster's controllers cannot be watched at work.
	Remote bool
	// Seed, if not 0, has a random part of the held transitions released each time, in place of all.
	Seed int64
	// Ahead is how far the operator's clock has jumped before the first step.
	Ahead time.Duration
}

// GaveUp is the error of a step that did not come to the end that it should have. It holds the reason.
type GaveUp string

func (g GaveUp) Error() string { return string(g) }

// Settler takes the steps of one run to their end. Its methods are for one goroutine.
type Settler struct {
	config Config
	random *rand.Rand

	// operator is nil while none is running.
	operator *counters
	jumps    jumps
	// snapshots counts those that were taken, and idle is the one at which the system last settled.
	snapshots int
	idle      snapshot
	step      step
}

// An answer is what the gates held at a snapshot.
type answer struct {
	held     activity.Held
	snapshot int
}

// A step holds what is known of the step that is being played.
type step struct {
	// judged is false if only the state in which the step ends is of interest.
	judged bool
	// awaited is what the step has been waiting for since transitions were last released.
	awaited string
	// busy is what has kept the system from settling since it last did, or "".
	busy string
	// progress is the last count of progress that was seen, and progressAt when it was first seen.
	// progressAt is zero until the step has looked.
	progress   int
	progressAt time.Time
	// movedAt is when the step last got any further, by progress or by a stride. Its patience counts from then.
	movedAt time.Time
	// slack adds to the patience in a fleet, which an operator takes longer to go through.
	slack time.Duration
	// hurried is how far a throttled operator's clock has been moved since transitions were last released.
	hurried time.Duration

	timing   timing
	quiet    stretch
	pace     pace
	estimate estimate
	// asked is the gates' last answer. It is nil if that may change with time alone, or has been released.
	asked *answer
	// triedJump says that nothing has been done since the last snapshot, but to try a jump.
	triedJump bool
	// wakeUps counts the times that progress has ended a look ahead.
	wakeUps int
}

// New returns a Settler for a run in which no operator has started yet.
func New(config Config) *Settler {
	return &Settler{config: config, jumps: jumps{sum: config.Ahead}, random: rand.New(rand.NewPCG(uint64(config.Seed), 0))}
}

// Now returns the time on the operator's clock. Any goroutine may call it.
func (s *Settler) Now() time.Time { return s.config.Clock.Now().Add(s.jumps.total()) }

// BeginStep forgets the step before. Pods take their start time only in a step that is judged.
func (s *Settler) BeginStep(judged bool) {
	s.step = step{judged: judged}
	if s.operator != nil {
		s.operator.atStart = s.operator.now
	}
}

// OperatorStarted says that a new process of the operator runs, whose counters start from zero.
func (s *Settler) OperatorStarted() {
	s.operator = &counters{}
	s.step.progressAt = time.Time{}
	s.step.quiet = stretch{}
}

// OperatorStopped says that no operator runs.
func (s *Settler) OperatorStopped() { s.operator = nil }
