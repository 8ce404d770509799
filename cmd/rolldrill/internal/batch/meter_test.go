package batch

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/result"
)

func TestTheEstimateOfTheTimeLeft(t *testing.T) {
	for want, c := range map[string]struct {
		how          certainty
		runs, atOnce int
		skipped      int
		took         []time.Duration
	}{
		"2 of 5 runs done, about 45s left":                {exactly, 5, 1, 0, []time.Duration{10 * time.Second, 20 * time.Second}},
		"1 of 6 runs done, about 2m10s left":              {exactly, 6, 2, 0, []time.Duration{44 * time.Second}},
		"8 of 9 runs done, about 30s left":                {exactly, 9, 1, 7, []time.Duration{30 * time.Second}},
		"1 of about 3 runs done, about 1s left":           {roughly, 3, 1, 0, []time.Duration{0}},
		"1 of at most 13 runs done, up to about 1h left":  {atMost, 13, 1, 0, []time.Duration{301 * time.Second}},
		"1 of at most 13 runs done, up to about 13m left": {atMost, 13, 1, 0, []time.Duration{66 * time.Second}},
		"": {exactly, 3, 1, 1, nil},
	} {
		var m meter
		m.expect(c.how, c.runs, c.atOnce)
		for range c.skipped {
			m.skip()
		}
		for _, took := range c.took {
			m.count(took)
		}
		NewWithT(t).Expect(m.line()).To(Equal(want))
	}
}

func TestEachRemedyHasABudget(t *testing.T) {
	g, together := NewWithT(t), result.Run{Tenants: []result.Tenant{{RollsWith: []string{"ns/b"}}}}
	g.Expect(remedyRuns(Preflight{Budget: 5}, result.Run{})).To(Equal(0))
	g.Expect(remedyRuns(Preflight{Budget: 5}, together)).To(Equal(5))
	g.Expect(remedyRuns(Preflight{Budget: 5, Fix: true}, together)).To(Equal(10))
}
