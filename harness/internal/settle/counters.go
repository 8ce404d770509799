package settle

import "github.com/rolldrill/rolldrill/harness/internal/activity"

// failingStrides is in how many strides reconciles must end in errors for one resource to be failing for good.
const failingStrides = 3

// counters follows the totals over the operator's work queues. They do not tell one resource from another.
type counters struct {
	reportsQueues bool
	// These are the counts at the last reading, and when the step began.
	now, atStart activity.Counts
	// endedInErrors says that the last reconciles that were seen all ended in errors.
	endedInErrors bool
}

func (c *counters) observe(queues activity.Queues) {
	switch {
	case queues.Successes+queues.Requeues > c.now.Successes+c.now.Requeues:
		c.endedInErrors = false
	case queues.Errors > c.now.Errors:
		// An operator that counts only its errors cannot show that it has recovered.
		c.endedInErrors = queues.ReportsOutcomes
	}
	c.now = queues.Counts
	c.reportsQueues = len(queues.Done) > 0
}

// mayHaveTimer reports whether the operator may have asked to be woken, since it had the given counts.
// An item that was put back with a delay is in no queue, so no signal shows it.
func (c *counters) mayHaveTimer(since activity.Counts) bool {
	return !c.reportsQueues || c.now.Requeues > since.Requeues || c.now.Retries > since.Retries
}

// failing reports whether the reconciles of some resource fail for good, however many of others succeed.
// It is given the counts at each stride of a stretch in which nothing changed.
//
// The last jumps are longer than any back-off, so such a resource fails once in each of them. In real time it
// fails less and less often, so any strides will do.
func (c *counters) failing(atStrides []activity.Counts, jumped bool) bool {
	if c.endedInErrors || c.now.Abandoned > c.atStart.Abandoned {
		return true
	}
	if jumped {
		atStrides = atStrides[max(0, len(atStrides)-failingStrides):]
	}
	withErrors := 0
	for i, before := range atStrides {
		after := c.now
		if i+1 < len(atStrides) {
			after = atStrides[i+1]
		}
		if after.Errors > before.Errors {
			withErrors++
		}
	}
	return withErrors >= failingStrides
}
