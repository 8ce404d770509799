package finding

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/explain"
	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// scalableKinds are the built-in kinds that an autoscaler may target, and that every trace has.
var scalableKinds = []string{"StatefulSet", "Deployment", "ReplicaSet"}

// A need is an object, or one key of it, without which a pod does not start or an autoscaler does not work.
type need struct{ kind, namespace, name, key string }

func (n need) ref() string {
	return (&trace.Object{Kind: n.kind, Namespace: n.namespace, Name: n.name}).Ref()
}

// A lack is a need that is not met, with one who has it: a workload, a bare pod or an autoscaler.
type lack struct {
	need
	user  *timeline.Object
	group timeline.Group
}

func findReferences(s *survey) {
	type key struct {
		need
		cluster timeline.Group
	}
	known := map[key]bool{}
	for _, l := range lacks(s, s.t.Start) {
		known[key{l.need, l.group.Whole()}] = true
	}
	for _, moment := range s.checkpoints {
		var order []key
		found := map[key][]lack{}
		for _, l := range lacks(s, moment) {
			k := key{l.need, l.group.Whole()}
			if !known[k] {
				order = append(order, k)
			}
			known[k], found[k] = true, append(found[k], l)
		}
		for _, k := range order {
			reportLack(s, found[k], moment)
		}
	}
	findForeignKinds(s)
}

// referencesOf returns those of a pod, or of a workload's template, at a moment.
func (s *survey) referencesOf(o *timeline.Object, moment int) []timeline.Reference {
	state := o.AsOf(moment).Object
	refs, known := s.references[state]
	if known {
		return refs
	}
	if o.Workload == nil {
		refs = timeline.References(state.Spec)
	} else {
		// A claim template takes the place of the volume of its name.
		var claims []struct{ Metadata struct{ Name string } }
		_ = json.Unmarshal(explain.Field(state.Spec, "volumeClaimTemplates"), &claims)
		refs = timeline.References(explain.Field(state.Spec, "template.spec"))
		for _, claim := range claims {
			refs = slices.DeleteFunc(refs, func(ref timeline.Reference) bool { return ref.Volume() == claim.Metadata.Name })
		}
	}
	s.references[state] = refs
	return refs
}

// lacks returns what the clusters' pods, templates and autoscalers need at a moment, and do not have.
func lacks(s *survey, moment int) []lack {
	var found []lack
	add := func(o, user *timeline.Object, g timeline.Group) {
		for _, ref := range s.referencesOf(o, moment) {
			for _, n := range unmet(s, o.Namespace, ref, moment) {
				found = append(found, lack{n, user, g})
			}
		}
	}
	seen := map[*timeline.Object]bool{}
	for _, g := range s.groups {
		for _, pod := range s.pods[g] {
			if pod.ExistsAt(moment) {
				add(pod.Object, pod.Unit(), g)
			}
			workload := pod.Workload()
			if workload != nil && !seen[workload] && workload.ExistsAt(moment) && workload.AsOf(moment).Workload.Replicas > 0 {
				seen[workload] = true
				add(workload, workload, g)
			}
		}
	}
	for _, autoscaler := range s.existing("HorizontalPodAutoscaler", moment) {
		found = append(found, lacksOfAutoscaler(s, autoscaler, moment)...)
	}
	return found
}

func unmet(s *survey, namespace string, ref timeline.Reference, moment int) []need {
	if ref.Optional || ref.Name == timeline.RootCA {
		return nil
	}
	whole := need{kind: ref.Kind, namespace: namespace, name: ref.Name}
	o := s.t.Objects.At(ref.Kind, namespace, ref.Name, moment)
	if o == nil {
		// Accounts are recorded only once somebody has written one. An account that was never seen may well exist.
		if ref.Kind == "ServiceAccount" && (ref.Name == "default" || s.t.Objects.Last(ref.Kind, namespace, ref.Name, moment) == nil) {
			return nil
		}
		return []need{whole}
	}
	state := o.AsOf(moment)
	// The controller that fills in a token does not run.
	if state.Annotations["kubernetes.io/service-account.name"] != "" || (state.Files == nil && namespace == "kube-system") {
		return nil
	}
	var needs []need
	for _, key := range ref.Keys {
		if _, has := state.Files[key]; !has {
			needs = append(needs, need{ref.Kind, namespace, ref.Name, key})
		}
	}
	return needs
}

func lacksOfAutoscaler(s *survey, autoscaler *timeline.Object, moment int) []lack {
	kind, name := scaleTarget(autoscaler.AsOf(moment))
	isRecorded := slices.Contains(scalableKinds, kind) || s.byKind[kind] != nil
	if !isRecorded || s.t.Objects.At(kind, autoscaler.Namespace, name, moment) != nil {
		return nil
	}
	g := s.groupOf(autoscaler, nil)
	last := s.t.Objects.Last(kind, autoscaler.Namespace, name, moment)
	if last != nil {
		g = cmp.Or(g, s.groupOf(last, nil))
	}
	if g.Cluster == "" || (last != nil && s.askedToGo(last, g)) {
		return nil
	}
	return []lack{{need{kind: kind, namespace: autoscaler.Namespace, name: name}, autoscaler, g}}
}

// reportLack reports one need of one cluster.
func reportLack(s *survey, all []lack, moment int) {
	first, g := all[0], all[0].group
	var users []string
	for _, l := range all {
		users = append(users, shortName(l.user.Ref()))
		if l.group != g {
			g = g.Whole()
		}
	}
	last := s.t.Objects.Last(first.kind, first.namespace, first.name, moment)
	wasDeleted := last != nil && first.key == "" && last.Deleted >= s.t.Start
	state, thing := "does not exist", fmt.Sprintf("the %s %s", first.kind, first.name)
	switch {
	case first.key != "":
		state, thing = "has no key "+first.key, fmt.Sprintf("the key %s of %s", first.key, thing)
	case wasDeleted:
		state = "is deleted"
	}

	d := s.about("reference", result.Stop, first.ref(), g)
	d.harm = fmt.Sprintf("leave %s without %s, which it needs", possessive(g), thing)
	d.Details = []string{"needed by " + strings.Join(distinct(users), ", ")}
	if first.user.Kind == "HorizontalPodAutoscaler" {
		d.say("%s, and an autoscaler has it as its target", state)
		d.harm = fmt.Sprintf("leave the autoscaler %s without its target", first.user.Name)
		d.Next = "Point the autoscaler at the workload that takes over."
	} else {
		d.say("%s, and pods cannot start without it", state)
		d.Next = fmt.Sprintf("See to it that %s is there after the upgrade, or that nothing refers to it. Pods that run will fail at their next start.", thing)
	}
	if first.key == "" {
		s.covered[first.ref()] = true
	}
	blameLack(s, d, first, wasDeleted, moment)
}

// blameLack names the write that took away what is needed, or else the one that brought the need.
func blameLack(s *survey, d *draft, l lack, wasDeleted bool, moment int) {
	last := s.t.Objects.Last(l.kind, l.namespace, l.name, moment)
	if wasDeleted {
		s.blameDeletion(d, last)
		return
	}
	before := s.t.Objects.At(l.kind, l.namespace, l.name, s.t.Start)
	if before != nil && before.AsOf(s.t.Start).Files[l.key].Digest != "" {
		version := last.LastWriter(moment, func(v timeline.Version) json.RawMessage { return []byte(v.Files[l.key].Digest) })
		s.blame(d, version, []explain.Change{{Path: l.key, Kind: explain.Removed}})
		return
	}
	earlier := s.successor(l.user, s.t.Start)
	if earlier == nil {
		s.blameCreation(d, l.user)
		return
	}
	naming := filter(changesWithin(earlier.AsOf(s.t.Start), l.user.AsOf(moment), "spec"), func(change explain.Change) bool {
		return strings.Contains(change.New, cmp.Or(l.key, l.name)) || strings.HasSuffix(change.Path, ".optional")
	})
	s.blameEdits(d, l.user, moment, naming)
}

// findForeignKinds reports the kinds that the new release uses without defining them, and that the old one did without.
func findForeignKinds(s *survey) {
	from, to := s.Header.Loaded[s.From], s.Header.Loaded[s.To]
	added := filter(to.ForeignKinds, func(kind string) bool { return !slices.Contains(from.ForeignKinds, kind) })
	if added == nil {
		return
	}
	kinds := strings.Join(distinct(added), ", ")
	d := s.about("reference", result.Caution, "Release/"+cmp.Or(to.Label, s.To), timeline.Group{})
	d.say("needs kinds that it does not define, and that the old release did not need: %s", kinds)
	d.harm = "need " + kinds + ", which the old release does without"
	d.Next = "Install what defines these kinds, with its controller, before the upgrade."
}
