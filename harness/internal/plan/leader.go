package plan

import "github.com/rolldrill/rolldrill/harness/internal/drill"

func (p *stepPlanner) leader(pod, at string) action {
	pod = p.namespacedName(pod, at, wantPod)
	prof := p.profile
	switch {
	case prof == nil, p.hasProduct:
	case prof.Leader == nil && prof.Database == "":
		p.report.add(at, "the profile has no leader and no database")
	case prof.Leader != nil && prof.Leader.Name != "":
		p.report.add(at, "the profile reads the leader from the cluster, by leader.name, so a step cannot choose it")
	}
	return action{"leader", pod, drill.Lead(pod)}
}
