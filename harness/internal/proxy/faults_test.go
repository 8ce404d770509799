package proxy

import (
	"net/http"
	"testing"
	"testing/synctest"

	. "github.com/onsi/gomega"
	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/rolldrill/rolldrill/harness/trace"
)

func TestWhichRequestsFailAPICovers(t *testing.T) {
	for _, c := range []struct {
		failAPI, verb, subresource string
		want                       bool
	}{
		{"pods", "delete", "", true},
		{"pods", "get", "", false},
		{"pods", "update", "status", false},
		{"pods/status", "update", "status", true},
		{"get pods", "get", "", true},
		{"get pods", "delete", "", false},
		{"services", "delete", "", false},
	} {
		info := &request.RequestInfo{Verb: c.verb, Resource: "pods", Subresource: c.subresource}
		NewWithT(t).Expect(isAbout(c.failAPI, info)).To(Equal(c.want), "%+v", c)
	}
}

func TestFaultsCountTheirRequests(t *testing.T) {
	g := NewWithT(t)
	var faults Faults
	faults.Inject(trace.FaultSpec{FailAPI: "pods", Code: http.StatusForbidden, Times: 2})
	kill := faults.Inject(trace.FaultSpec{KillAtWrite: 2})
	g.Expect(kill.Fired()).To(BeFalse())
	var codes []int
	var kills []bool
	for range 3 {
		codes = append(codes, faults.countRequest(&request.RequestInfo{Verb: "create", Resource: "pods"}))
		kills = append(kills, faults.countWrite())
	}
	g.Expect(codes).To(Equal([]int{http.StatusForbidden, http.StatusForbidden, 0}))
	g.Expect(kills).To(Equal([]bool{false, true, false}))
	g.Expect(kill.Fired()).To(BeTrue())
}

func TestAStaleWatchFlowsOnlyAfterTheSystemHasSettled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		var faults Faults
		faults.Inject(trace.FaultSpec{StaleWatch: "pods"})
		faults.holdBack(t.Context(), "services")
		g.Expect(faults.ReleaseWatches()).To(BeFalse())

		delivered := make(chan struct{})
		go func() {
			faults.holdBack(t.Context(), "pods")
			faults.holdBack(t.Context(), "pods")
			close(delivered)
		}()
		synctest.Wait()
		g.Expect(delivered).NotTo(BeClosed())
		g.Expect(faults.ReleaseWatches()).To(BeTrue())
		synctest.Wait()
		g.Expect(delivered).To(BeClosed())
		g.Expect(faults.ReleaseWatches()).To(BeFalse())
	})
}
