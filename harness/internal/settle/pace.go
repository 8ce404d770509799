package settle

import "time"

// pace decides how long transitions are held.
//
// An operator may sleep between deletions, and never look whether the last pod is back. If the pods come back
// within its sleep, it looks safe. So once an operator has left pods up and then acted on a timer, the next
// pods are held for longer than that whole cycle took. An operator that does look will wait for them.
type pace struct {
	// held is how long the pending transitions have been held, and extra how much longer than usual they must be.
	held, extra time.Duration
	// cycleBegan is the real time of the first release since the operator last acted on a timer, or zero.
	cycleBegan time.Time
	// rested says that time has been let pass with nothing pending, since the last release. jumped is how much of it by jumps.
	rested bool
	jumped time.Duration
}

// rest notes that time has passed with nothing pending.
func (p *pace) rest(jumped time.Duration) {
	p.rested = !p.cycleBegan.IsZero()
	if p.rested {
		p.jumped += jumped
	}
}

// hurried notes a jump that took the place of real time, which is part of the cycle.
func (p *pace) hurried(length time.Duration) {
	if !p.cycleBegan.IsZero() {
		p.cycleBegan = p.cycleBegan.Add(-length)
	}
}

// remaining returns how much longer the pending transitions must be held.
func (p *pace) remaining(t timing, now time.Time) time.Duration {
	if p.rested && t.paced {
		*p = pace{extra: now.Sub(p.cycleBegan) + p.jumped}
	}
	return t.hold + p.extra - p.held
}

func (p *pace) released(now time.Time) {
	if p.cycleBegan.IsZero() {
		p.cycleBegan = now
	}
	*p = pace{cycleBegan: p.cycleBegan}
}
