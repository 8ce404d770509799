//go:build live

package harness_test

import (
	"testing"

	. "github.com/onsi/gomega"

	. "github.com/rolldrill/rolldrill/harness/matchers"
)

// TestSilenceIsNoEvidence has one case for the clock, one for attempts and one for the twin. TestHabits has the rest.
func TestSilenceIsNoEvidence(t *testing.T) {
	t.Parallel()
	playHabits(t, []habitCase{
		{name: "it rolls hours later", habits: []string{"rolls-after-hours"}, invariants: quiet,
			want: And(Violate("no-restart"), Uphold("converges"), HaveField("Restarts", HaveLen(3)))},
		{name: "nothing answers it", habits: []string{"asks-around"}, invariants: quiet,
			want: And(BeInconclusive(), mentions("asks-around-0", "5672", "8080", "licence.example.com", "list nodes", "queuectl status"))},
		{name: "it leaves the change for the next edit", habits: []string{"renders-only-new-ones"}, invariants: "[no-restart, matches-fresh, converges]",
			want: And(Violate("no-restart"), Violate("matches-fresh"), Uphold("converges"), Restart(), mentions("env[MODE].value"))},
	})
}
