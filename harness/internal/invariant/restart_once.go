package invariant

import (
	"fmt"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/trace"
)

func restartOnce(t *timeline.Timeline, _ trace.Invariant, f *findings) {
	type key struct {
		member *timeline.Member
		change int
	}
	for _, group := range groupBy(rollouts(t), func(r *timeline.Restart) key { return key{r.Pod.Member, t.ChangeStart(r.Down)} }) {
		if pod := group[0].Pod; len(group) > 1 {
			f.violate(witness(t, fmt.Sprintf("%s: %s restarted %d times for one change", pod.Group, pod.Name, len(group)), nil, group...))
		}
	}
}
