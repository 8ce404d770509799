package invariant_test

import (
	"encoding/json"
	"testing"

	"github.com/rolldrill/rolldrill/harness/profile"
	"github.com/rolldrill/rolldrill/harness/trace"
)

var (
	voters   = []string{"a-fe-0", "a-fe-1", "a-fe-2"}
	backends = []string{"a-be-0", "a-be-1", "a-be-2"}
)

// database is a cluster whose pods are all registered. a-fe-0 leads, each be holds data, and balance is on.
func database() *story {
	s := running("a")
	s.Database = trace.Simulated
	s.Profile.Database = "starrocks"
	s.Profile.Hooks = []profile.Hook{{Setting: "balance", Value: "off", When: "minor", During: []string{"be"}}}
	for _, pod := range voters {
		s.db().member("", pod, func(m *trace.Member) {
			m.Voter = true
			m.Leader = pod == "a-fe-0"
			m.Settings = map[string]string{"balance": "on"}
		})
	}
	for _, pod := range backends {
		s.db().member("", pod, func(m *trace.Member) { m.Replicas = 4 })
	}
	return s
}

func upgrading(tag string) *story { return database().step("patch").image(tag, "a-be") }

func TestHooks(t *testing.T) {
	checkpoint := func() *story {
		s := database()
		s.Profile.Hooks = []profile.Hook{{Pre: `create\s+image`, When: "downgrade", Components: []string{"fe"}}}
		return s.step("patch").image("0.9.0", "a-fe")
	}
	judge(t, trace.Invariant{Name: "hooks"}, []example{
		{"around the rollout", upgrading("1.1.0").db().set("off").roll("a-be").db().set("on"), pass, ""},
		{"never", upgrading("1.1.0").roll("a-be"), fail, "no hook ran"},
		{"never, with nothing to do", database().step("operator"), pass, "none was called for"},
		{"never, for a patch release", database().image("1.1.0", "a-be").roll("a-be").step("patch").image("1.1.1", "a-be").roll("a-be"), pass, ""},
		{"never, for a floating tag that is pinned", database().image("1.1-latest", "a-be").roll("a-be").step("patch").image("1.1.7", "a-be").roll("a-be"), pass, ""},
		{"never, with no pod to protect", database().step("patch").image("1.1.0", "a-fe").roll("a-fe"), pass, ""},
		{"never, and the rollout waits", upgrading("1.1.0"), fail, "the restarts that call for one have not begun"},
		{"never, and only FEs wait", database().step("patch").image("1.1.0", "a-fe"), pass, ""},
		{"never, as the user deletes the pods", upgrading("1.1.0").step("delete").remove(trace.ByScenario, "a-be-2").back("a-be-2"), fail, "was not sent before a-be-2"},
		{"with an FE that it did not reach", upgrading("1.1.0").db().sql(trace.SQL{By: operator, Key: "balance", Value: "off", Code: 5101, Partial: true}).
			db().reports("off", "a-fe-0").roll("a-be").db().set("on"), pass, ""},
		{"by the scenario", upgrading("1.1.0").db().setBy(trace.ByScenario, "off").roll("a-be").db().setBy(trace.ByScenario, "on"), pass, ""},
		{"by the scenario, too late", upgrading("1.1.0").down("a-be-2").db().setBy(trace.ByScenario, "off").roll("a-be"), fail, "no hook ran"},
		{"refused", upgrading("1.1.0").db().sql(trace.SQL{By: operator, Key: "balance", Value: "off", Code: 1064, Message: "no"}).roll("a-be").db().set("on"),
			fail, "was not sent before a-be-2"},
		{"just after the first deletion", upgrading("1.1.0").down("a-be-2").db().set("off").roll("a-be").db().set("on"), fail, "it was sent later"},
		{"no post-hook", upgrading("1.1.0").db().set("off").roll("a-be"), fail, "had no post-hook after a-be-0"},
		{"post-hook just before the last recovery", upgrading("1.1.0").db().set("off").down("a-be-2").back("a-be-2").down("a-be-1").back("a-be-1").
			down("a-be-0").pending("a-be-0").db().set("on").ready("a-be-0", true), fail, "not in force while a-be-0 was down"},
		{"the leader forgets", upgrading("1.1.0").db().set("off").db().reports("on", "a-fe-0").roll("a-be").db().set("on"), fail, "the leader a-fe-0 had on"},
		{"a follower forgets", upgrading("1.1.0").db().set("off").db().reports("on", "a-fe-1").roll("a-be").db().set("on"), pass, ""},
		{"the user keeps it off", database().db().reports("off", voters...).step("patch").image("1.1.0", "a-be").db().set("off").roll("a-be").db().set("off"), pass, ""},
		{"a revert goes on under the same hooks", upgrading("1.1.0").db().set("off").down("a-be-2").pending("a-be-2").
			step("patch").image("1.0", "a-be").down("a-be-2").back("a-be-2").db().set("on"), pass, ""},
		{"a second upgrade needs them again", upgrading("1.1.0").db().set("off").roll("a-be").db().set("on").step("patch").image("1.2.0", "a-be").roll("a-be"),
			fail, "was not sent before"},
		{"a statement", checkpoint().db().sql(trace.SQL{By: operator, Text: "CREATE  IMAGE"}).roll("a-fe"), pass, ""},
		{"a statement of the user's", checkpoint().db().sql(trace.SQL{By: trace.ByScenario, Text: "CREATE IMAGE"}).roll("a-fe"), pass, ""},
		{"a statement, late", checkpoint().roll("a-fe").db().sql(trace.SQL{By: operator, Text: "CREATE IMAGE"}), fail, "was not sent before a-fe-2"},
		{"an unknown statement", upgrading("1.1.0").db().set("off").db().sql(trace.SQL{By: operator, Text: "HM", Code: 1064, Unsupported: true}).roll("a-be").db().set("on"),
			unsure, "does not know: HM"},
		{"no sandbox", upgrading("1.1.0").roll("a-be").db().playedBy(""), unsure, "without the sandbox"},
		{"a single FE", upgrading("1.1.0").db().set("off").roll("a-be").db().set("on").db().playedBy(trace.SingleFE), pass, ""},
		{"a single FE, after FE restarts", upgrading("1.1.0").db().set("off").roll("a-fe", "a-be").db().set("on").db().playedBy(trace.SingleFE), unsure, "never restarts"},
	})
}

func TestSettingsRestored(t *testing.T) {
	configured := func(m *trace.Member) {
		m.Settings, m.Configured = map[string]string{"balance": "slow"}, map[string]string{"balance": "slow"}
	}
	boots := func(s *story, pod, value string) *story {
		s.db().member("", pod, func(m *trace.Member) { m.Alive, m.Settings = false, map[string]string{"balance": value} })
		return s.db().member("", pod, func(m *trace.Member) { m.Alive = true })
	}
	booted := func() *story { return boots(database(), "a-fe-1", "old default") }
	judge(t, trace.Invariant{Name: "settings-restored"}, []example{
		{"a new version has another default", boots(booted().step("patch"), "a-fe-1", "new default"), pass, ""},
		{"after the scenario has set the old one back", boots(booted().step("sql").db().setBy(trace.ByScenario, "old default"), "a-fe-1", "new default"), pass, ""},
		{"and the user had a value", boots(booted().db().setBy(trace.ByScenario, "slow").step("patch"), "a-fe-1", "new default"), fail, "but was slow"},
		{"an FE comes after the scenario has moved it", boots(upgrading("1.1.0").db().setBy(trace.ByScenario, "slow"), "a-fe-3", "on"), pass, ""},
		{"restored", upgrading("1.1.0").db().set("off").db().set("on"), pass, ""},
		{"left", upgrading("1.1.0").db().set("off"), fail, "balance ends at off, but was on"},
		{"one FE missed it", upgrading("1.1.0").db().set("off").db().set("on").db().reports("off", "a-fe-2"), fail, "on a-fe-2"},
		{"the user's value is lost", database().db().setBy(trace.ByScenario, "slow").step("operator").db().reports("on", "a-fe-1"), fail, "but was slow"},
		{"the scenario moves it", upgrading("1.1.0").db().setBy(trace.ByScenario, "slow"), pass, ""},
		{"the config file moves it", upgrading("1.1.0").db().member("", "a-fe-1", configured), pass, ""},
		{"no sandbox", upgrading("1.1.0").db().playedBy(""), unsure, "without the sandbox"},
		{"a single FE, after FE restarts", upgrading("1.1.0").db().set("on").roll("a-fe").db().playedBy(trace.SingleFE), unsure, "never restarts"},
	})
}

func shrinking(set string, replicas int) *story {
	return database().step("patch").scaleIn(set, replicas)
}

func TestMembership(t *testing.T) {
	noMembers := swap().db().playedBy(trace.Simulated)
	noMembers.Profile.Database = "starrocks"
	onlyCalls := swap().db().playedBy(trace.Simulated)
	onlyCalls.Profile.Database, onlyCalls.Calls = "starrocks", true
	judge(t, trace.Invariant{Name: "membership"}, []example{
		{"a rollout", upgrading("1.1.0").roll("a-be"), pass, ""},
		{"drained first", shrinking("a-be", 2).db().drop("", "a-be-2").remove("", "a-be-2"), pass, ""},
		{"drained just too late", shrinking("a-be", 2).down("a-be-2").db().drop("", "a-be-2").remove("", "a-be-2"), fail, "scaled in undrained"},
		{"dropped with its data", shrinking("a-be", 2).db().drop(operator, "a-be-2").remove("", "a-be-2"), fail, "which held 4 replicas"},
		{"dropped, then scaled in", shrinking("a-fe", 2).db().drop(operator, "a-fe-2").remove("", "a-fe-2"), pass, ""},
		{"the wrong one", shrinking("a-fe", 2).db().drop(operator, "a-fe-1").remove("", "a-fe-2"), fail, "dropped a-fe-1, which was live"},
		{"left registered", shrinking("a-fe", 2).remove("", "a-fe-2"), fail, "a-fe-2 is still registered"},
		{"a pod that is no member", upgrading("1.0").db().drop("", "a-fe-2"), fail, "a-fe-2 has a pod, but is not registered"},
		{"a single FE", upgrading("1.0").db().playedBy(trace.SingleFE), unsure, "cannot witness"},
		{"no pod joined", noMembers, unsure, "joined a database"},
		{"no pod joined, though calls are answered", onlyCalls, unsure, "joined a database"},
	})
}

func TestQuorumOfRegisteredVoters(t *testing.T) {
	dead := func(m *trace.Member) { m.Alive = false }
	judge(t, trace.Invariant{Name: "quorum"}, []example{
		{"dropped one by one", shrinking("a-fe", 1).db().drop(operator, "a-fe-2").remove("", "a-fe-2").db().drop(operator, "a-fe-1").remove("", "a-fe-1"), pass, ""},
		{"one left registered", shrinking("a-fe", 2).remove("", "a-fe-2"), pass, ""},
		{"two left registered", shrinking("a-fe", 1).remove("", "a-fe-2").remove("", "a-fe-1"), fail, "1 of 3 voters up, needs 2"},
		{"all are stopped, as asked", shrinking("a-fe", 0).remove("", "a-fe-2").remove("", "a-fe-1").remove("", "a-fe-0"), pass, ""},
		{"a voter with no pod", database().db().member("", "ghost", func(m *trace.Member) { m.Voter, m.Alive, m.Pod = true, false, "" }).step("operator").roll("a-fe"),
			fail, "2 of 4 voters up, needs 3"},
		{"voters that have yet to start", database().step("patch").pending("a-fe-3").db().member(operator, "a-fe-3", func(m *trace.Member) { m.Voter, m.Alive = true, false }).
			down("a-fe-2").back("a-fe-2"), fail, "2 of 4 voters up, needs 3"},
		{"a live one dropped beside a dead one", database().fault("a-fe-1").db().member("", "a-fe-1", dead).db().drop(operator, "a-fe-2"), fail, "dropped the voter a-fe-2"},
		{"a single FE", shrinking("a-fe", 1).remove("", "a-fe-2").remove("", "a-fe-1").db().playedBy(trace.SingleFE), unsure, "cannot be seen"},
	})
}

func TestLeaderLast(t *testing.T) {
	lead := func(s *story, pod string) *story {
		return s.db().member("", "a-fe-0", func(m *trace.Member) { m.Leader = false }).db().member("", pod, func(m *trace.Member) { m.Leader = pod != "a-be-0" })
	}
	fe := func(s *story) *story { return s.step("patch").image("1.1.0", "a-fe") }
	judge(t, trace.Invariant{Name: "leader-last"}, []example{
		{"last", fe(database()).roll("a-fe"), pass, ""},
		{"second", fe(lead(database(), "a-fe-1")).roll("a-fe"), fail, "a-fe-0 had yet to restart when a-fe-1 went down"},
		{"last, but too soon", fe(database()).down("a-fe-2").back("a-fe-2").down("a-fe-1", "a-fe-0").back("a-fe-1", "a-fe-0"), fail, "a-fe-1 was still down"},
		{"alone", fe(database()).down("a-fe-0").back("a-fe-0"), fail, "was owing a restart"},
		{"no leader", fe(lead(database(), "a-be-0")).roll("a-fe"), unsure, "had no leader"},
		{"a single FE", fe(database()).roll("a-fe").db().playedBy(trace.SingleFE), unsure, "cannot witness"},
	})
}

func TestVersionPath(t *testing.T) {
	hop := func(from, to string) *story {
		s := running("a").image(from, "a-be").roll("a-be").step("patch").image(to, "a-be").roll("a-be")
		s.Profile.Versions = &profile.Versions{
			MinorsDown: 1, Forbidden: []profile.Hop{{From: "~3.3.9", To: "<3.2.11", Reason: "too low"}},
			Discouraged: []profile.Hop{{To: "3.3.10", Reason: "withdrawn"}},
		}
		return s
	}
	judge(t, trace.Invariant{Name: "version-path"}, []example{
		{"to the floor", hop("3.3.9", "3.2.11"), pass, ""},
		{"below the floor", hop("3.3.9", "3.2.10"), fail, "3.3.9 to 3.2.10 is not permitted: too low"},
		{"with a suffix", hop("v3.3.9-rc1", "3.2.10-abc"), fail, "too low"},
		{"before the floor rose", hop("3.3.8", "3.2.10"), pass, ""},
		{"two down", hop("3.3.0", "3.1.9"), fail, "crosses 2 minor releases"},
		{"two down, over a major", hop("4.1.0", "3.5.9"), fail, "crosses 2 minor releases"},
		{"two up", hop("3.1.0", "3.3.0"), pass, "skips a minor release"},
		{"discouraged", hop("3.3.9", "3.3.10"), pass, "is discouraged: withdrawn"},
		{"a floating tag", hop("3.3.9", "3.2-latest"), unsure, "no version"},
	})
}

func TestHonestStatus(t *testing.T) {
	says := func(s *story, ready string) *story {
		s.Profile.Healthy = &profile.Signal{Field: "status.conditions[Ready].status", Value: "True"}
		return s.edit("", "a", func(o *trace.Object) {
			o.Status = json.RawMessage(`{"conditions":[{"type":"Other","status":"True"},{"type":"Ready","status":"` + ready + `"}]}`)
		})
	}
	changed := func() *story { return says(running("a"), "True").step("patch").image("2.0", "a-be") }
	partial := says(running("a"), "True").add(trace.Event{Step: &trace.Step{Action: "patch", Partial: true}}).image("2.0", "a-be").down("a-be-2")
	judge(t, trace.Invariant{Name: "honest-status"}, []example{
		{"stale only in passing", changed().roll("a-be"), pass, ""},
		{"stuck, and says so", says(changed().down("a-be-2").pending("a-be-2"), "False"), pass, ""},
		{"stuck, until it is healed", changed().down("a-be-2").pending("a-be-2").step("heal").roll("a-be"), fail, "a-be-2 had not recovered"},
		{"never begun", changed(), fail, "was owing a restart"},
		{"a step that ends part-way", partial.step("heal").roll("a-be"), pass, ""},
		{"it never says so", says(running("a"), "Yes").step("operator"), unsure, "never had"},
	})
}

func TestStartOrder(t *testing.T) {
	create := func() *story {
		s := running().step("apply").create(trace.ByScenario, trace.Object{Kind: "DB", Name: "a", Custom: true})
		s.Profile.StartOrder = [][]string{{"fe"}, {"be"}}
		return s.workload("StatefulSet", "a-fe", "a", 1).workload("StatefulSet", "a-be", "a", 1).pending("a-fe-0")
	}
	judge(t, trace.Invariant{Name: "order"}, []example{
		{"after", create().ready("a-fe-0", true).back("a-be-0"), pass, ""},
		{"just before", create().pending("a-be-0").ready("a-fe-0", true).ready("a-be-0", true), fail, "be was started before fe was up"},
	})
}
