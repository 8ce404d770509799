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
	memberAndChange := func(r *timeline.Restart) key { return key{r.Pod.Member, t.ChangeStart(r.Down)} }
	for _, restarts := range groupBy(rolloutRestarts(t), memberAndChange) {
		if len(restarts) > 1 {
			pod := restarts[0].Pod
			message := fmt.Sprintf("%s: %s restarted %d times for one change", pod.Group, pod.Name, len(restarts))
			f.violate(restartViolation(t, message, nil, restarts...))
		}
	}
}
