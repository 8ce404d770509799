package finding

import (
	"fmt"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
)

func findVersions(s *survey) {
	for _, hop := range s.Hops {
		g := hop.Restart.Pod.Group.Whole()
		report := func(severity result.Severity, remark, reason, next string) {
			d := s.aboutGroup("version", severity, g)
			d.say("goes from %s to %s, %s", hop.From, hop.To, strings.TrimSuffix(remark+": "+reason, ": "))
			d.harm = fmt.Sprintf("take %s from %s to %s, %s", possessive(g), hop.From, hop.To, remark)
			images := filter(hop.Restart.Causes, func(c timeline.Cause) bool { return strings.HasSuffix(c.Path, ".image") })
			d.Changes, d.Events, d.Next = timeline.Describe(images), []int{s.t.Seq(hop.Restart.Down)}, next
		}
		const pin = "Pin the image in the resource, and "
		switch {
		case hop.Forbidden != "":
			report(result.Stop, "which is not permitted", hop.Forbidden, pin+"reach the new version by permitted hops.")
			continue
		case hop.Unreadable:
			report(result.Caution, "which cannot be checked", "a tag is no version of three numbers", pin+"give it a full version.")
		case hop.Discouraged != "":
			report(result.Caution, "which is discouraged", hop.Discouraged, pin+"follow that advice first.")
		}
		if hop.NoWayBack != "" {
			report(result.Caution, "with no way back", hop.NoWayBack, "Take a backup first. A rollback of the image would not be permitted.")
		}
	}
}
