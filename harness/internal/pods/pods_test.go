package pods_test

import (
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"

	"github.com/rolldrill/rolldrill/harness/internal/pods"
	"github.com/rolldrill/rolldrill/harness/trace"
)

func TestWithNoProductNothingIsPretended(t *testing.T) {
	g := NewWithT(t)
	var none pods.Product = pods.None{}
	g.Expect(none.Exec(t.Context(), types.NamespacedName{}, "SELECT 1")).To(MatchError("the profile has no database"))
	g.Expect(none.Inject(trace.FaultSpec{FailSQL: "SET"})).Error().To(MatchError("the profile has no database"))
	g.Expect(none.Serve(t.Context(), pods.Client{}).Busy()).To(BeFalse())
}
