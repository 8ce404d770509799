package timeline

import (
	"slices"

	"github.com/rolldrill/rolldrill/harness/internal/explain"
	"github.com/rolldrill/rolldrill/harness/profile"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// IsPaused reports whether an object is a resource with the profile's switch on.
func IsPaused(p *profile.Profile, o *trace.Object) bool {
	s := p.Pause
	if s == nil || !o.Custom || !slices.Contains(p.Resources, o.Kind) {
		return false
	}
	value := o.Annotations[s.Annotation] + o.Labels[s.Label]
	if s.Field != "" {
		value = explain.Text(Version{Object: o}.Rooted(), s.Field)
	}
	return value != "" && (value == s.Value || s.Value == "" && value != "false")
}

// Paused reports whether an object exists and is paused at a moment.
func (t *Timeline) Paused(o *Object, moment int) bool {
	return o.Created() <= moment && moment < o.Deleted && IsPaused(t.Profile, o.AsOf(moment).Object)
}

// Above returns an object and its owners, nearest first. For one that is not recorded, the chain starts at owner.
func (t *Timeline) Above(uid, owner string) []*Object {
	o := t.byUID[uid]
	if o == nil {
		return t.owners(&trace.Object{Owner: owner})
	}
	chain := append([]*Object{o}, t.owners(o.Versions[0].Object)...)
	if name := o.Labels[t.Profile.ClusterLabel]; name != "" {
		for _, kind := range t.Profile.Resources {
			chain = append(chain, t.byRef[kind+"/"+o.Namespace+"/"+name]...)
		}
	}
	return append(chain, t.owners(o.Object)...)
}

// heldBack returns, as debts, the restarts that came when paused resources were resumed after the last step.
func (t *Timeline) heldBack(whole *Timeline) (debts []Debt) {
	for _, r := range whole.RestartsFor(trace.ForDebts) {
		i := slices.IndexFunc(t.Pods, func(p *Pod) bool { return p.UID == r.Pod.UID })
		if i >= 0 && !slices.ContainsFunc(debts, func(d Debt) bool { return d.Pod == t.Pods[i] }) {
			debts = append(debts, Debt{t.Pods[i], r.Causes})
		}
	}
	return debts
}
