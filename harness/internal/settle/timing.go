package settle

import "time"

const (
	// lookAhead is how much of the operator's time must change nothing before a step ends. It is longer than
	// controller-runtime's period of resync.
	lookAhead = 12 * time.Hour
	// podTime is how long each transition of a pod takes. A pod that is replaced has three, so it is down for 30 s.
	// A much longer time would trip the timeouts of correct operators.
	podTime = 10 * time.Second

	// rateLimitWait outlasts the pause of client-go's rate limiter.
	rateLimitWait = 300 * time.Millisecond
	// stuckWait is the real time that is added before a step is taken for stuck.
	stuckWait = 15 * time.Second
	// remoteWait is the least that a step must be quiet in a cluster whose controllers cannot be watched at work.
	remoteWait = 2 * time.Second
)

// timing says how time passes for the operator: by jumps of its clock, or else by waiting.
type timing struct {
	// obstacle is why the clock cannot jump, or "".
	obstacle string
	// nudge is the least time that is let pass, and maxStride the most at once.
	nudge, maxStride time.Duration
	// hold is how long transitions are held before they are released.
	hold time.Duration
	// paced says that pods are also made slower than the sleeps of the operator.
	paced bool
}

func (t timing) jumps() bool { return t.obstacle == "" }

// chooseTiming is asked each time that the system has settled, since a program may make its clock unusable at any time.
// judged says that it matters what an operator does while pods are down.
func chooseTiming(config Config, judged bool) timing {
	obstacle := "the operator's clock is not moved where the nodes are real"
	if !config.Remote {
		obstacle = config.OperatorClock.Obstacle()
	}
	t := timing{nudge: time.Second, maxStride: lookAhead / 4, hold: podTime}
	if obstacle != "" {
		t = timing{obstacle: obstacle, nudge: rateLimitWait, maxStride: time.Second, hold: min(config.TimerHorizon/2, podTime)}
	}
	// Real nodes give pods a start time of their own.
	t.paced = judged && !config.Remote
	if !t.paced || t.hold < t.nudge {
		t.hold = t.nudge
	}
	return t
}

// quietNeeded is how much of the operator's time must change nothing before the step ends.
func (s *Settler) quietNeeded() time.Duration {
	history := s.config.History
	var needed time.Duration
	switch {
	case s.operator == nil, !s.step.judged && !history.HasClusters():
	case s.step.timing.jumps():
		return lookAhead
	default:
		needed = max(s.config.TimerHorizon, s.step.timing.nudge)
	}
	if s.config.Remote {
		needed = max(needed, min(remoteWait, s.config.Patience/2))
	}
	if needed > 0 && (s.idle.inProgress.Queue != "" || !history.Converged()) {
		needed += min(stuckWait, s.config.Patience/2)
	}
	return needed
}

// realQuietNeeded is how much real time must change nothing besides. No jump brings closer the moment
// that an operator finds by comparing a timestamp with the wall clock.
func (s *Settler) realQuietNeeded(pending bool) time.Duration {
	operator, quiet := s.operator, s.step.quiet
	var wait bool
	switch {
	case operator == nil:
	case pending:
		wait = s.config.WaitTimers && operator.mayHaveTimer(operator.atStart)
	case s.config.WaitTimers:
		wait = true
	case s.step.timing.jumps() && len(quiet.atStrides) > 0:
		wait = operator.mayHaveTimer(quiet.atStrides[len(quiet.atStrides)-1]) || !s.config.History.Converged()
	}
	if wait {
		return s.config.TimerHorizon
	}
	return 0
}
