package finding

import (
	"slices"

	"github.com/rolldrill/rolldrill/harness/result"
)

// Include adds a finding that was made elsewhere, after the others of its severity. harm follows "would" in a headline.
func (r *Report) Include(f result.Finding, harm string) {
	rank := slices.Index(severities, f.Severity)
	at := slices.IndexFunc(r.groups, func(g *group) bool { return slices.Index(severities, g.drafts[0].Severity) > rank })
	if at < 0 {
		at = len(r.groups)
	}
	r.groups = slices.Insert(slices.Clone(r.groups), at, &group{drafts: []*draft{{Finding: f, gist: f.Message, harm: harm, finder: foundElsewhere}}})
}
