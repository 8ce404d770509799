package invariant_test

import (
	"encoding/json"
	"testing"

	"github.com/rolldrill/rolldrill/harness/profile"
	"github.com/rolldrill/rolldrill/harness/trace"
)

func swapped() *story { return upgrade(running("a")) }

func stuck(s *story, pod, reason string) *story {
	return s.down(pod).pending(pod).edit("", pod, func(o *trace.Object) { o.Pod = &trace.Pod{Reason: reason} })
}

// shrink has the operator cut a workload of three pods to one.
func shrink(s *story, set string) *story {
	return s.scale(set, 1).down(set+"-2", set+"-1").remove("", set+"-2").remove("", set+"-1")
}

func autoscaled(name, kind, target string, minimum string) *story {
	return owned(running("a"), "HorizontalPodAutoscaler", name, `{"minReplicas":`+minimum+`,"scaleTargetRef":{"kind":"`+kind+`","name":"`+target+`"}}`)
}

func TestRestartFindings(t *testing.T) {
	const rolls = "caution restart StatefulSet/ns/a-be restarts 3 pods: image changed"
	surge := upgrade(surging()).image("2.0", "a-be-proxy").back("a-be-proxy-y").down("a-be-proxy-x").remove("", "a-be-proxy-x")
	find(t, []findingCase{
		{"nothing happens", swapped(), nil},
		{"pods roll", swapped().image("2.0", "a-be").roll("a-be"), []string{rolls}},
		{"two components read as one", swapped().image("2.0", "a-be", "a-fe").roll("a-be", "a-fe"),
			[]string{"caution restart StatefulSet/ns/a-be restarts 6 pods: image changed"}},
		{"one member stays up", swapped().image("2.0", "a-be").down("a-be-2", "a-be-1").back("a-be-2", "a-be-1").down("a-be-0").back("a-be-0"),
			[]string{rolls}},
		{"none stays up", swapped().image("2.0", "a-be").down("a-be-2", "a-be-1", "a-be-0").back("a-be-2", "a-be-1", "a-be-0"),
			[]string{"stop restart StatefulSet/ns/a-be has no member up for a time: 3 of 3 are down", rolls}},
		{"a surge", surge, []string{"caution restart DB/ns/a restarts 1 pod: image changed"}},
		{"a pod never recovers", stuck(swapped().image("2.0", "a-be"), "a-be-2", "no such image"),
			[]string{"stop restart StatefulSet/ns/a-be is stuck: a-be-2 never becomes ready: no such image"}},
		{"a pod is never made again", swapped().down("a-be-2").remove("", "a-be-2"),
			[]string{"stop restart StatefulSet/ns/a-be is stuck: a-be-2 is never made again"}},
		{"it was stuck before", upgrade(stuck(running("a"), "a-be-2", "no such image")), nil},
		{"faults take all down", swapped().fault("a-be-0", "a-be-1", "a-be-2").heal("a-be-0").heal("a-be-1").heal("a-be-2"), nil},
		{"the scenario deletes a pod", swapped().step("delete").remove(trace.ByScenario, "a-be-1").back("a-be-1"), nil},
	})
}

func TestQuorumFindings(t *testing.T) {
	const rolls = "caution restart StatefulSet/ns/a-fe restarts 2 pods, with no change to the template"
	find(t, []findingCase{
		{"one at a time", swapped().down("a-fe-2").back("a-fe-2").down("a-fe-1").back("a-fe-1"), []string{rolls}},
		{"two at once", swapped().down("a-fe-2", "a-fe-1").back("a-fe-2", "a-fe-1"),
			[]string{"stop quorum StatefulSet/ns/a-fe loses its quorum: 1 of 3 voters are up, and it needs 2", rolls}},
		{"faults alone", swapped().fault("a-fe-0", "a-fe-1").heal("a-fe-0").heal("a-fe-1"), nil},
		{"voters are scaled in", shrink(swapped().step("patch").scaleIn("a-fe", 1), "a-fe"), []string{
			"caution quorum StatefulSet/ns/a-fe loses its quorum unless the voters that go are deregistered, which cannot be seen",
			"info replicas StatefulSet/ns/a-fe goes from 3 replicas to 1"}},
	})
}

func TestReplicasFindings(t *testing.T) {
	const cut = "stop replicas StatefulSet/ns/a-be goes from 3 replicas to 1"
	const belowMinimum = cut + ", below its autoscaler's minimum of 2"
	find(t, []findingCase{
		{"the operator removes members", shrink(swapped(), "a-be"), []string{cut}},
		{"below the autoscaler's minimum", shrink(upgrade(autoscaled("a-x", "StatefulSet", "a-be", "2")), "a-be"), []string{belowMinimum}},
		{"at that minimum", shrink(upgrade(autoscaled("a-x", "StatefulSet", "a-be", "1")), "a-be"), []string{cut}},
		{"an autoscaler of the resource", shrink(upgrade(autoscaled("a-be-scaler", "DB", "a", "2")), "a-be"), []string{belowMinimum}},
		{"that of another component", shrink(upgrade(autoscaled("a-fe-scaler", "DB", "a", "2")), "a-be"), []string{cut}},
		{"the chart asks for fewer", shrink(swapped().spec(chart, `{"bes":1}`), "a-be"), []string{cut, "info change DB/ns/a changes spec.bes"}},
		{"the user asks for fewer", shrink(swapped().step("patch").spec(trace.ByScenario, `{"bes":1}`), "a-be"),
			[]string{"info replicas StatefulSet/ns/a-be goes from 3 replicas to 1", "info change DB/ns/a changes spec.bes"}},
		{"a pod of no cluster is pruned", upgrade(running("a").create(chart, trace.Object{Kind: "Pod", Name: "agent", Pod: &trace.Pod{Ready: true}})).remove(chart, "agent"),
			[]string{"caution replicas Pod/ns/agent loses 1 pod for good, outside the clusters"}},
		{"a member is added", swapped().scale("a-be", 4).back("a-be-3"), []string{"caution replicas StatefulSet/ns/a-be goes from 3 replicas to 4"}},
	})
}

func TestLatentFindings(t *testing.T) {
	paused := func() *story {
		s := running("a").edit(trace.ByScenario, "a", func(o *trace.Object) { o.Annotations = map[string]string{"paused": "true"} })
		s.Profile.Pause = &profile.Switch{Annotation: "paused"}
		return upgrade(s)
	}
	resumed := func() *story {
		return paused().add(trace.Event{Step: &trace.Step{Action: "resume", Epilogue: true, For: trace.ForDebts}})
	}
	find(t, []findingCase{
		{"a template that no pod has", swapped().image("2.0", "a-be"),
			[]string{"caution latent StatefulSet/ns/a-be leaves 3 pods owing a restart: image changed"}},
		{"two twins differ from it", twinOf(twinOf(swapped(), "twin1xn", "2.0"), "twin2xn", "2.0"),
			[]string{"caution latent StatefulSet/ns/a-be restarts 6 pods at the next edit of its resource: image changed"}},
		{"one twin differs from it", twinOf(swapped(), "twin1xn", "2.0"),
			[]string{"caution latent StatefulSet/ns/a-be may restart 6 pods at the next edit of its resource; one fresh twin differs in image"}},
		{"its twin is like it", twinOf(swapped(), "twin1xn", "1.0"), nil},
		{"paused, and never resumed", paused(), []string{"caution latent DB/ns/a is still paused, and may restart when it is resumed"}},
		{"resuming restarts nothing", resumed(), nil},
		{"resuming restarts pods", resumed().image("2.0", "a-be").roll("a-be"),
			[]string{"caution latent StatefulSet/ns/a-be restarts 3 pods when it is resumed: image changed"}},
	})
}

// twinOf adds a twin of cluster "a" in a namespace, whose pods have an image tag.
func twinOf(s *story, namespace, tag string) *story {
	fresh := running("a").image(tag, "a-fe", "a-be").roll("a-fe", "a-be")
	record := &trace.Twin{By: operator, Pairs: []trace.TwinPair{{Cluster: s.live["a"].UID, Copy: namespace + fresh.live["a"].UID, Namespace: "ns"}}}
	for _, e := range fresh.Events {
		if e.Object == nil || fresh.live[e.Object.Name].UID != e.Object.UID {
			continue
		}
		o := *e.Object
		o.Namespace, o.UID, o.Owner = namespace, namespace+o.UID, namespace+o.Owner
		record.Objects = append(record.Objects, &o)
	}
	return s.add(trace.Event{Twin: record})
}

func TestVersionFindings(t *testing.T) {
	hop := func(from, to string) *story {
		s := running("a").image(from, "a-be").roll("a-be")
		s.Profile.Versions = &profile.Versions{
			MinorsDown:  1,
			Forbidden:   []profile.Hop{{From: "1.x", To: "3.x", Reason: "take 2 first"}},
			Discouraged: []profile.Hop{{To: "1.0.9", Reason: "it was withdrawn"}},
		}
		return upgrade(s).image(to, "a-be").roll("a-be")
	}
	const rolls = "caution restart StatefulSet/ns/a-be restarts 3 pods: image changed"
	find(t, []findingCase{
		{"permitted both ways", hop("1.0.0", "1.1.0"), []string{rolls}},
		{"forbidden", hop("1.0.0", "3.0.0"), []string{"stop version DB/ns/a goes from 1.0.0 to 3.0.0, which is not permitted: take 2 first", rolls}},
		{"discouraged", hop("1.0.0", "1.0.9"), []string{"caution version DB/ns/a goes from 1.0.0 to 1.0.9, which is discouraged: it was withdrawn", rolls}},
		{"no way back", hop("1.0.0", "1.2.0"),
			[]string{"caution version DB/ns/a goes from 1.0.0 to 1.2.0, with no way back: it crosses 2 minor releases, and the limit is 1", rolls}},
		{"a floating tag", hop("1.0.0", "4-latest"),
			[]string{"caution version DB/ns/a goes from 1.0.0 to 4-latest, which cannot be checked: a tag is no version of three numbers", rolls}},
	})
}

func TestJobFindings(t *testing.T) {
	const unknown = "; it did not really run, so what it does is unknown"
	hook := map[string]string{trace.HelmHookAnnotation: "pre-upgrade"}
	onNodes := owned(swapped(), "Job", "a-migrate", "")
	onNodes.RealNodes = true
	find(t, []findingCase{
		{"of setup", upgrade(owned(running("a"), "Job", "a-migrate", "")), nil},
		{"of the operator", owned(swapped(), "Job", "a-migrate", ""), []string{"caution job Job/ns/a-migrate is made" + unknown}},
		{"on real nodes", onNodes, []string{"caution job Job/ns/a-migrate is made, and runs"}},
		{"a hook that is gone again", swapped().create(chart, trace.Object{Kind: "Job", Name: "h", Annotations: hook}).remove(chart, "h"),
			[]string{"caution job Job/ns/h is made as a pre-upgrade hook" + unknown}},
		{"a hook's pod", swapped().create(chart, trace.Object{Kind: "Pod", Name: "h", Annotations: hook, Pod: &trace.Pod{Task: true}, Spec: json.RawMessage(podSpec("1"))}),
			[]string{"caution job Pod/ns/h is made as a pre-upgrade hook" + unknown}},
	})
}

func TestAnAllowedFieldDoesNotExcuseARemoval(t *testing.T) {
	judge(t, trace.Invariant{Name: "no-restart", Allow: []string{"spec.containers[db].image"}}, []example{
		{"all come back", swapped().image("2.0", "a-be").roll("a-be"), pass, ""},
		{"two go for good", shrink(swapped().image("2.0", "a-be"), "a-be").down("a-be-0").back("a-be-0"), fail, "spec.replicas"},
	})
}
