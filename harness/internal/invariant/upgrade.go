package invariant

import (
	"cmp"
	"path"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// upgradedReleases returns the names of the release that setup left running, and of the last other one that the
// judged steps started. Both are "" if there is no such pair.
func upgradedReleases(t *timeline.Timeline) (from, to string) {
	for _, e := range t.Events {
		switch {
		case e.Step == nil || (e.Step.Action != "operator" && e.Step.Action != "helm"):
		case e.Step.Setup:
			from = e.Step.Target
		case e.Step.Target != from:
			to = e.Step.Target
		}
	}
	if from == "" || to == "" {
		return "", ""
	}
	return from, to
}

// upgradeOf returns nil unless the judged steps start another release than the setup left running.
func upgradeOf(tr *trace.Trace, t *timeline.Timeline) *result.Upgrade {
	from, to := upgradedReleases(t)
	if to == "" {
		return nil
	}
	label := func(name string) string {
		return cmp.Or(tr.Loaded[name].Label, path.Base(cmp.Or(tr.Releases[name], name)))
	}
	return &result.Upgrade{From: label(from), To: label(to), Helm: tr.Loaded[from].Chart && tr.Loaded[to].Chart}
}
