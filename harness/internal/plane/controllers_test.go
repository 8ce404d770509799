package plane

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/internal/activity"
)

func TestWorkThatAControllerHasPutOffIsAwaited(t *testing.T) {
	for _, c := range []struct {
		name          string
		queues        []string
		slicesAreRead bool
		wait          time.Duration
	}{
		{"a Job", []string{"job"}, false, time.Second + timerMargin},
		{"a namespace, and then a Job", []string{"namespace", "job"}, false, 5*time.Second + timerMargin},
		{"a Deployment's deadline", []string{"deployment"}, false, 0},
		{"an EndpointSlice that a program reads", []string{"endpoint_slice"}, true, time.Second + timerMargin},
		{"an EndpointSlice that none reads", []string{"endpoint_slice"}, false, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			g, work, start := NewWithT(t), controllerWork{}, time.Unix(1, 0)
			var queues activity.Queues
			for i := range c.queues {
				queues.PutOff = map[string]float64{}
				for _, queue := range c.queues[:i+1] {
					queues.PutOff[queue] = 1
				}
				work.read(queues, start, c.slicesAreRead)
			}
			var waited time.Duration
			for waited < time.Minute && work.read(queues, start.Add(waited), c.slicesAreRead).Busy != "" {
				waited += timerMargin
			}
			g.Expect(waited).To(Equal(c.wait))
		})
	}
}
