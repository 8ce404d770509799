package settle

import (
	"fmt"
	"math"
	"time"
)

// longStep is how long a step must have gone on before its progress comes with an estimate.
const longStep = 10 * time.Second

// An estimate says how much longer the present part of a step will take, at the pace that it has had so far.
type estimate struct {
	// began is when the step first had something to report.
	began time.Time
	// mostLeft is the largest number of pods that were still to come up, and mostLeftAt when that was.
	mostLeft   int
	mostLeftAt time.Time
	// lastStrideAt is when the last stride of a look ahead was taken.
	lastStrideAt time.Time
}

// isLong reports whether the step has gone on for long enough to need an estimate.
func (e *estimate) isLong(now time.Time) bool {
	if e.began.IsZero() {
		e.began = now
	}
	return now.Sub(e.began) >= longStep
}

// ofRollout takes how many pods are up to date and ready, and how many are wanted. It returns "" for a short step.
func (e *estimate) ofRollout(now time.Time, done, wanted int) string {
	left := wanted - done
	if left > e.mostLeft {
		e.mostLeft, e.mostLeftAt = left, now
	}
	e.lastStrideAt = time.Time{}
	if !e.isLong(now) || left <= 0 {
		return ""
	}
	text := fmt.Sprintf("%d of %d pods are done", done, wanted)
	if gained := e.mostLeft - left; gained > 0 {
		text += timeLeft(now.Sub(e.mostLeftAt) / time.Duration(gained) * time.Duration(left))
	}
	return text
}

// ofLookAhead is called at each stride, with how much of the operator's time has been covered. It returns "" for a short step.
func (e *estimate) ofLookAhead(now time.Time, covered, needed, maxStride time.Duration) string {
	last := e.lastStrideAt
	e.lastStrideAt = now
	if !e.isLong(now) || last.IsZero() || covered <= 0 || covered >= needed {
		return ""
	}
	doublings := math.Ceil(math.Log2(max(float64(maxStride)/float64(covered), 1)))
	strides := time.Duration(doublings) + (needed-max(covered, maxStride))/maxStride + 1
	return fmt.Sprintf("looked %s of %s ahead%s", covered.Round(time.Second), needed, timeLeft(now.Sub(last)*strides))
}

func timeLeft(left time.Duration) string {
	return fmt.Sprintf(", about %s for the rest", max(left.Round(time.Second), time.Second))
}
