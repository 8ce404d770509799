package doubt_test

import (
	"errors"
	"fmt"
	"io"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/internal/doubt"
	"github.com/rolldrill/rolldrill/harness/trace"
)

func TestAKindSurvivesWrapping(t *testing.T) {
	g := NewWithT(t)
	for want, err := range map[trace.DoubtKind]error{
		trace.DoubtStep:         doubt.Step(io.EOF),
		trace.DoubtProgram:      doubt.Program(io.EOF),
		trace.DoubtUnfiredFault: doubt.UnfiredFault("unready a/b"),
		trace.DoubtHarness:      errors.New("the fault never fired: words alone mark nothing"),
	} {
		wrapped := errors.Join(fmt.Errorf("step 1: %w", err), io.ErrClosedPipe)
		g.Expect(doubt.KindOf(wrapped)).To(Equal(want))
	}
	g.Expect(doubt.Step(io.EOF)).To(MatchError(io.EOF), "the cause stays within reach")
}

func TestNameSomeCountsWhatItLeavesOut(t *testing.T) {
	g := NewWithT(t)
	g.Expect(doubt.NameSome([]string{"a", "b", "c"})).To(Equal("a, b, c"))
	g.Expect(doubt.NameSome([]string{"a", "b", "c", "d", "e"})).To(Equal("a, b, c and 2 more"))
}
