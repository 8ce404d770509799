package timeline

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/trace"
)

// randomRun plays some of everything that a timeline keeps track of.
func randomRun(random *rand.Rand, actions int) *script {
	s := newScript()
	s.workload("Deployment", "a-proxy", 1)
	proxy := "a-proxy-0"
	s.start(proxy, "bare-proxy-0")
	for i := 1; i <= actions; i++ {
		pod := fmt.Sprint("a-fe-", random.IntN(3))
		image := fmt.Sprint("db:", random.IntN(2)+1)
		deleter := []string{"", operator, trace.ByScenario}[random.IntN(3)]
		switch random.IntN(12) {
		case 0:
			s.step([]string{"operator", "delete", "fault", "pause"}[random.IntN(4)])
		case 1:
			s.request(`{"image":"` + image + `"}`)
		case 2:
			s.setImage(image)
			s.edit("", "a-fe", func(o *trace.Object) {
				o.Workload.ObservedGeneration = o.Generation
				o.Workload.UpdateRevision = "a-fe-" + image
			})
			s.replace("a-fe-2", "a-fe-1", "a-fe-0")
		case 3:
			s.remove(deleter, pod)
			s.start(pod)
		case 4:
			s.updateInPlace(pod, image)
		case 5:
			s.holdUnready(pod, random.IntN(2) == 0)
		case 6:
			next := fmt.Sprint("a-proxy-", i)
			s.start(next)
			s.remove(deleter, proxy)
			proxy = next
		case 7:
			s.scale(2)
			s.remove(deleter, "a-fe-2")
			s.step("patch")
			s.scale(3)
			s.start("a-fe-2")
		case 8:
			s.remove(deleter, "bare-proxy-0")
			s.start("bare-proxy-0")
		case 9:
			s.add(trace.Event{Member: &trace.Member{Database: "ns/a", Host: pod, Pod: pod, Voter: true, Settings: map[string]string{image: pod}}})
		case 10:
			// This write echoes the revision of another.
			s.add(trace.Event{Write: &trace.Write{By: "tool x", Verb: "update", Code: 200, Made: s.revision}})
		case 11:
			// This write is recorded before the version that it made.
			s.add(trace.Event{Write: &trace.Write{By: "tool x", Verb: "delete", UID: s.objects[pod].UID, Code: 200, Made: s.revision + 1}})
			s.replace(pod)
		}
	}
	s.add(trace.Event{End: true})
	return s
}

// delayed returns the events in an order of arrival in which each may be overtaken by up to maxDelay others.
func delayed(random *rand.Rand, events []trace.Event, maxDelay int) []trace.Event {
	arrival := map[int]int{}
	for _, e := range events {
		arrival[e.Seq] = e.Seq + random.IntN(maxDelay+1)
	}
	return slices.SortedStableFunc(slices.Values(events), func(a, b trace.Event) int { return cmp.Compare(arrival[a.Seq], arrival[b.Seq]) })
}

// answers is all that a run can ask of a tracker.
type answers struct {
	Shortfalls           []string
	Reached, HasClusters bool
	RestartsInStep       int
	Pods                 []LivePod
}

func look(k *Tracker) answers {
	return answers{k.Shortfalls(), k.DesiredStateReached(), k.HasClusters(), k.RestartsInStep(), k.Pods()}
}

// describe lists all that a timeline holds, so that two can be compared.
func describe(t *Timeline) []string {
	var lines []string
	add := func(values ...any) { lines = append(lines, fmt.Sprintln(values...)) }
	add("log", t.Start, t.Ended, t.steps, t.faults, t.scenarioWrites)
	for _, e := range t.Events {
		add("event", e.Seq)
	}
	for _, o := range t.Objects.All {
		add("object", o.UID, o.Generation, o.Deleted, o.DeletedBy, len(o.revisions), len(t.Objects.byRef[o.Ref()]))
		for _, v := range o.Versions {
			add("version", v.At, v.By)
		}
	}
	for _, m := range t.Members {
		add("member", m.Group, m.Joined)
		for _, pod := range m.Pods {
			add("pod", pod.UID, pod.ScaledIn)
		}
		for _, o := range m.Outages {
			add("outage", o.From, o.To, o.Blame)
		}
	}
	for _, r := range t.Restarts {
		add("restart", r.Pod.UID, r.InPlace, r.Injected, r.Begin, r.Down, r.End, r.Causes)
	}
	for _, debt := range t.Owed(t.Now()) {
		add("debt", debt.Pod.UID, debt.Causes)
	}
	for _, d := range t.Databases {
		for _, n := range d.Nodes {
			add("node", d.Cluster, n.Host, len(n.Pods), n.States)
		}
	}
	return lines
}

func TestAddingEventsOneByOneGivesWhatBuildGives(t *testing.T) {
	for _, maxDelay := range []int{0, 3, 20, 1000} {
		t.Run(fmt.Sprint("delays of up to ", maxDelay), func(t *testing.T) {
			g := NewWithT(t)
			for seed := range uint64(8) {
				random := rand.New(rand.NewPCG(seed, uint64(maxDelay)))
				s := randomRun(random, 20)
				events := delayed(random, s.Events, maxDelay)
				tracker := New(s.Header)
				for i, e := range events {
					tracker.Add(e)
					got := look(tracker)
					if random.IntN(4) > 0 && i < len(events)-1 {
						continue
					}
					atOnce := New(s.Header)
					atOnce.Add(events[:i+1]...)
					g.Expect(got).To(Equal(look(atOnce)), "seed %d, after %d events", seed, i+1)
					built := Build(&trace.Trace{Header: s.Header, Events: events[:i+1]})
					g.Expect(describe(tracker.complete())).To(Equal(describe(built)), "seed %d, after %d events", seed, i+1)
				}
				g.Expect(tracker.log.Events).To(Equal(slices.SortedStableFunc(slices.Values(events), byRevision)))
			}
		})
	}
}

func TestALookDoesOnlyWhatTheRunNeeds(t *testing.T) {
	g := NewWithT(t)
	s := newScript()
	s.step("operator")
	s.add(trace.Event{SQL: &trace.SQL{Database: "ns/a"}})
	s.setImage("db:2")
	s.replace("a-fe-2")
	tracker := s.track()
	g.Expect(tracker.derived).To(BeNil(), "nothing is derived before a question")

	look(tracker)
	first := tracker.derived
	g.Expect(first.Restarts).To(ConsistOf(HaveField("Causes", BeNil())))
	g.Expect(first.Databases).To(BeNil())

	tracker.Add()
	look(tracker)
	g.Expect(tracker.derived).To(BeIdenticalTo(first), "nothing is derived again unless an event was added")
}

func TestALateEventDisturbsOnlyWhatFollowsIt(t *testing.T) {
	g := NewWithT(t)
	s := newScript()
	tracker := New(s.Header)
	last := len(s.Events) - 1
	tracker.Add(s.Events[:last-1]...)
	tracker.Add(s.Events[last])
	untouched := tracker.current().Pods[1].summary

	tracker.Add(s.Events[last-1])
	g.Expect(tracker.DesiredStateReached()).To(BeTrue())
	g.Expect(tracker.current().Pods[1].summary).To(BeIdenticalTo(untouched))
}

func TestDesiredState(t *testing.T) {
	for _, c := range []struct {
		name      string
		play      func(*script)
		reached   bool
		shortfall string
	}{
		{"steady", func(*script) {}, true, ""},
		{"a finished rollout", func(s *script) {
			s.setImage("db:2")
			s.replace("a-fe-2", "a-fe-1", "a-fe-0")
		}, true, ""},
		{"a pod that a fault holds unready", func(s *script) { s.holdUnready("a-fe-0", true) }, true, ""},
		{"an unready pod", func(s *script) { s.setReady("a-fe-0", false) }, false, "ns/a fe: a-fe-0 is not ready: it has not started"},
		{"a terminating pod", func(s *script) {
			s.edit("", "a-fe-0", func(o *trace.Object) { o.Deleting = true })
		}, false, "ns/a fe: a-fe-0 is still terminating"},
		{"a missing pod", func(s *script) { s.remove("", "a-fe-0") }, false, "StatefulSet/ns/a-fe has 2 pods, wants 3"},
		{"ignored replicas", func(s *script) { s.request(`{"replicas":4}`) }, false, "ns/a fe has 3 pods, but spec.replicas is 4"},
		{"a missing bare pod", func(s *script) {
			s.start("bare-proxy-0")
			s.remove(operator, "bare-proxy-0")
		}, false, "ns/a proxy: bare-proxy-0 was removed and not replaced"},
		{"an outdated template", func(s *script) { s.setImage("db:2") }, false, ""},
		{"an ignored image", func(s *script) { s.request(`{"image":"db:2"}`) }, false, ""},
		{"a cluster without pods", func(s *script) { s.create(trace.ByScenario, trace.Object{Kind: "DB", Name: "b"}) }, false, ""},
		{"a restart that has not recovered", func(s *script) {
			s.holdUnready("a-fe-0", true)
			s.remove("", "a-fe-0")
			s.schedule("a-fe-0")
		}, false, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			g := NewWithT(t)
			s := newScript()
			s.step("operator")
			c.play(s)
			tracker := s.track()
			g.Expect(tracker.DesiredStateReached()).To(Equal(c.reached))
			if c.shortfall == "" {
				g.Expect(tracker.Shortfalls()).To(BeNil())
			} else {
				g.Expect(tracker.Shortfalls()).To(ConsistOf(c.shortfall))
			}
		})
	}
}

func TestRestartsInStep(t *testing.T) {
	g := NewWithT(t)
	s := newScript()
	s.replace("a-fe-0")
	g.Expect(s.track().RestartsInStep()).To(BeZero(), "in setup")
	s.step("operator")
	s.replace("a-fe-2", "a-fe-1")
	g.Expect(s.track().RestartsInStep()).To(Equal(2))
	s.step("operator")
	g.Expect(s.track().RestartsInStep()).To(BeZero(), "in the next step")
}

func TestWhatExists(t *testing.T) {
	g := NewWithT(t)
	s := newScript()
	g.Expect(look(New(s.Header))).To(Equal(answers{Reached: true}), "before any event")

	s.remove("", "a-fe-0")
	s.edit("", "a-fe-1", func(o *trace.Object) { o.Deleting = true })
	s.create("", trace.Object{Kind: "Pod", Name: "job", Pod: &trace.Pod{Task: true}})
	fe := Group{Namespace: "ns", Cluster: "a", Component: "fe"}
	g.Expect(s.track().Pods()).To(Equal([]LivePod{{"ns", "a-fe-1", fe}, {"ns", "a-fe-2", fe}}))
	g.Expect(s.track().HasClusters()).To(BeTrue())

	s.remove(trace.ByScenario, "a")
	g.Expect(s.track().HasClusters()).To(BeFalse())
}

// BenchmarkLooks follows a long run, and asks every question after each ten events.
func BenchmarkLooks(b *testing.B) {
	const eventsPerLook = 10
	random := rand.New(rand.NewPCG(1, 1))
	s := randomRun(random, 500)
	events := delayed(random, s.Events, 3)

	b.Run("tracker", func(b *testing.B) {
		for b.Loop() {
			tracker := New(s.Header)
			for batch := range slices.Chunk(events, eventsPerLook) {
				tracker.Add(batch...)
				look(tracker)
			}
		}
	})
	b.Run("build at each look", func(b *testing.B) {
		for b.Loop() {
			for n := eventsPerLook; n <= len(events); n += eventsPerLook {
				t := Build(&trace.Trace{Header: s.Header, Events: events[:n]})
				t.Shortfalls()
				t.Owed(t.Now())
			}
		}
	})
}
