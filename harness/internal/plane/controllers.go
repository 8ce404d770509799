package plane

import (
	"fmt"
	"time"

	"github.com/rolldrill/rolldrill/harness/internal/activity"
	"github.com/rolldrill/rolldrill/harness/internal/recorder"
)

// queueDelays says for how long the controllers of some queues put off their work as a matter of course. They count
// real time, in which the operator's clock could jump by hours.
var queueDelays = map[string]time.Duration{"job": time.Second, "namespace": 5 * time.Second, sliceQueue: time.Second}

// sliceQueue is that of EndpointSlices. They are put off often, and matter only to a program that reads them.
const sliceQueue = "endpoint_slice"

// timerMargin is added to such a delay, so that the controller's thread is runnable when it is over.
const timerMargin = 200 * time.Millisecond

// controllerWork follows the work queues of one process of the controller manager. The zero value is ready for use.
type controllerWork struct {
	// putOff has the counts of the last reading, and due is when all that they counted will be back in its queue.
	putOff map[string]float64
	due    time.Time
}

// read takes the queues as they were at some moment before now.
func (w *controllerWork) read(queues activity.Queues, now time.Time, slicesAreRead bool) activity.Reading {
	for queue, delay := range queueDelays {
		if queue == sliceQueue && !slicesAreRead {
			continue
		}
		due := now.Add(delay + timerMargin)
		if queues.PutOff[queue] > w.putOff[queue] && due.After(w.due) {
			w.due = due
		}
	}
	w.putOff = queues.PutOff
	switch {
	case queues.Busy != "":
		return activity.Reading{Busy: fmt.Sprintf("the controllers have work in the queue %q", queues.Busy)}
	case now.Before(w.due):
		return activity.Reading{Busy: "the controllers have put off work on a Job, a namespace or an EndpointSlice"}
	}
	return activity.Reading{Work: queues.Adds + queues.Retries}
}

// readCollector infers the work of the garbage collector. Its queues do not show that it has yet to learn of
// a new kind, or to watch one again whose CRD has changed.
func readCollector(journal *recorder.Journal) activity.Reading {
	if orphan := journal.Orphan(); orphan != "" {
		return activity.Reading{Busy: "the controllers have not finished the garbage collection of " + orphan}
	}
	return activity.Reading{}
}
