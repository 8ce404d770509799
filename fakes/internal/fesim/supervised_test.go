package fesim

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/Masterminds/semver/v3"
	. "github.com/onsi/gomega"
)

const setBalance = `ADMIN SET FRONTEND CONFIG ("disable_balance" = "true")`

// A rig is a supervised cluster of three FEs and three BEs, on a clock that only the test moves.
type rig struct {
	*WithT
	cluster *Cluster
	now     time.Time
	version string
	running map[string]*Process
}

func newRig(t *testing.T, version string) *rig {
	r := &rig{WithT: NewWithT(t), now: time.Unix(1, 0), version: version, running: map[string]*Process{}}
	r.cluster = &Cluster{Now: func() time.Time { return r.now }, CatchUp: time.Minute, Supervised: true}
	for n := range 3 {
		r.start(fmt.Sprint("fe-", n), &Volume{})
		r.start(fmt.Sprint("be-", n), nil)
	}
	return r
}

func (r *rig) start(host string, meta *Volume) {
	p := &Process{Role: host[:2], Host: host, Version: semver.MustParse(r.version), Founder: host == "fe-0", Meta: meta}
	r.running[host] = p
	r.cluster.Start(p)
	r.cluster.SetUp(p, true)
}

func (r *rig) stop(hosts ...string) {
	for _, host := range hosts {
		r.cluster.Stop(r.running[host])
	}
}

// resume starts hosts again with the volumes that they had.
func (r *rig) resume(hosts ...string) {
	for _, host := range hosts {
		r.start(host, r.running[host].Meta)
	}
}

// proceed takes the pending step, and returns its verb.
func (r *rig) proceed() string {
	verb, take := r.cluster.Pending()
	if take != nil {
		take()
	}
	return verb
}

func (r *rig) probe(host string) Health { return r.cluster.Probe(r.running[host]) }

func (r *rig) member(host string) Member { return r.cluster.Members()[host] }

func (r *rig) exec(statement string) error {
	_, err := r.cluster.Exec(r.running["fe-0"], statement)
	return err
}

// cell returns one of a result, from the row that has a value.
func (r *rig) cell(statement, value, column string) string {
	table, err := r.cluster.Exec(r.running["fe-0"], statement)
	r.Expect(err).NotTo(HaveOccurred())
	row := slices.IndexFunc(table.Rows, func(row []string) bool { return slices.Contains(row, value) })
	return table.Rows[row][slices.Index(table.Columns, column)]
}

func TestAnEmptyFEJoinsTheLeader(t *testing.T) {
	r := newRig(t, "3.3.0")
	id := r.member("fe-0").ClusterID
	r.stop("fe-0")
	r.start("fe-0", &Volume{})
	r.Expect(r.proceed()).To(BeEmpty())
	r.Expect(r.member("fe-0")).To(And(HaveField("ClusterID", id), HaveField("Alive", true), HaveField("Leader", false)))
}

func TestOrdinalZeroFoundsAnEmptyClusterIfNoLeaderAnswers(t *testing.T) {
	r := newRig(t, "3.3.0")
	id := r.member("fe-0").ClusterID
	r.stop("fe-0", "fe-1", "fe-2")
	r.start("fe-1", &Volume{})
	r.Expect(r.proceed()).To(BeEmpty())
	r.Expect(r.probe("fe-1").Reason).To(Equal("it has no metadata, and no leader answers"))

	r.start("fe-0", &Volume{})
	r.Expect(r.proceed()).To(HavePrefix("founding"))
	r.Expect(r.member("fe-0").ClusterID).NotTo(BeElementOf(0, id))
	r.Expect(r.member("fe-1").ClusterID).To(Equal(r.member("fe-0").ClusterID))
	r.Expect(r.member("be-0").Registered).To(BeFalse(), "the new cluster knows no BE")
}

func TestTheOldClusterGoesOnBesideANewOne(t *testing.T) {
	r := newRig(t, "3.3.0")
	id := r.member("fe-0").ClusterID
	r.stop("fe-0", "fe-1")
	r.start("fe-0", &Volume{})
	r.Expect(r.proceed()).To(HavePrefix("founding"))
	r.Expect(r.member("fe-2").ClusterID).To(Equal(id))
	r.Expect(r.member("fe-0").ClusterID).NotTo(BeElementOf(0, id))
}

func TestAnElectionComesBeforeAFounding(t *testing.T) {
	r := newRig(t, "3.3.0")
	id := r.member("fe-0").ClusterID
	r.stop("fe-0", "fe-1", "fe-2")
	r.start("fe-0", &Volume{})
	r.resume("fe-2", "fe-1")
	r.Expect(r.proceed()).To(HavePrefix("electing"))
	r.Expect(r.member("fe-1").Leader).To(BeTrue(), "whichever started first")
	r.Expect(r.member("fe-0").ClusterID).To(Equal(id))
}

func TestAnFEThatComesUpDuringAnElectionDoesNotWinIt(t *testing.T) {
	r := newRig(t, "3.3.0")
	r.stop("fe-0", "fe-1", "fe-2")
	r.resume("fe-1", "fe-2")
	_, take := r.cluster.Pending()
	r.resume("fe-0")
	take()
	r.Expect(r.member("fe-1").Leader).To(BeTrue())
}

func TestMetadataServesOnlyItsOwnAddress(t *testing.T) {
	r := newRig(t, "3.3.0")
	r.stop("fe-2")
	r.start("fe-2.renamed", r.running["fe-2"].Meta)
	r.Expect(r.probe("fe-2.renamed").Reason).To(ContainSubstring("another address"))
	r.Expect(r.member("fe-2").Alive).To(BeFalse())
}

func TestARealFEServesWhateverTheSimulatorThinks(t *testing.T) {
	r := newRig(t, "3.3.0")
	r.cluster.Real = true
	r.stop("fe-0", "fe-1", "fe-2")
	r.resume("fe-0")
	r.Expect(r.cluster.Serves(r.running["fe-0"])).To(BeTrue())
}

func TestAnFEIsReadyOnlyOnceAMajorityRuns(t *testing.T) {
	r := newRig(t, "3.3.0")
	r.stop("fe-0", "fe-1", "fe-2")
	r.resume("fe-0")
	r.Expect(r.proceed()).To(BeEmpty())
	r.Expect(r.probe("fe-0").Reason).To(ContainSubstring("needs 2 of the 3 registered followers"))
	r.Expect(r.exec("SELECT 1")).To(MatchError(ErrDown))

	r.resume("fe-1")
	r.proceed()
	r.Expect(r.probe("fe-0")).To(BeZero())
	r.Expect(r.exec("SHOW FRONTENDS")).To(Succeed())
}

func TestALeaderThatLosesItsMajorityExits(t *testing.T) {
	r := newRig(t, "3.3.0")
	r.stop("fe-2")
	r.Expect(r.probe("fe-0")).To(BeZero())
	r.stop("fe-1")
	r.Expect(r.probe("fe-0")).To(Equal(Health{Exited: true, Reason: "it led, and lost its majority"}))
	r.resume("fe-1")
	r.Expect(r.proceed()).To(BeEmpty(), "what has exited does not vote")
}

func TestAFollowerWithNoLeaderStaysReady(t *testing.T) {
	r := newRig(t, "3.3.0")
	r.stop("fe-1", "fe-0")
	r.Expect(r.probe("fe-2")).To(BeZero())
}

func TestADroppedFEComesBackOnlyWithoutItsMetadata(t *testing.T) {
	r := newRig(t, "3.3.0")
	r.Expect(r.exec(`ALTER SYSTEM DROP FOLLOWER "fe-2:9010"`)).To(Succeed())
	r.Expect(r.probe("fe-2").Exited).To(BeTrue())
	r.stop("fe-2")
	r.resume("fe-2")
	r.Expect(r.member("fe-2").Registered).To(BeFalse())
	r.Expect(r.exec(`ALTER SYSTEM ADD FOLLOWER "fe-2:9010"`)).To(Succeed())
	r.Expect(r.probe("fe-2").Reason).To(ContainSubstring("kept its metadata"))

	r.stop("fe-2")
	r.start("fe-2", &Volume{})
	r.Expect(r.member("fe-2").Alive).To(BeTrue())
}

func TestAliveClearsAtTheFourthMissedHeartbeat(t *testing.T) {
	for setting, lag := range map[string]time.Duration{`"heartbeat_retry_times" = "3"`: 20 * time.Second, `"heartbeat_timeout_second" = "10"`: 40 * time.Second} {
		r := newRig(t, "3.3.0")
		r.Expect(r.exec("ADMIN SET FRONTEND CONFIG (" + setting + ")")).To(Succeed())
		r.stop("be-1")
		r.Expect(r.member("be-1").Alive).To(BeFalse(), "the true state does not lag")
		r.Expect(r.cluster.NextDeadline()).To(Equal(lag))
		r.now = r.now.Add(lag - 1)
		r.Expect(r.cell("SHOW BACKENDS", "be-1", "Alive")).To(Equal("true"))
		r.now = r.now.Add(1)
		r.Expect(r.cell("SHOW BACKENDS", "be-1", "Alive")).To(Equal("false"))
		r.Expect(r.cluster.NextDeadline()).To(BeZero())
	}
}

func TestAdminSetWithADeadFE(t *testing.T) {
	for _, c := range []struct {
		version string
		deadFor time.Duration
		fails   bool
	}{{"3.3.11", time.Hour, true}, {"3.4.9", time.Hour, true}, {"3.5.0", time.Hour, false}, {"3.5.0", time.Second, true}} {
		r := newRig(t, c.version)
		r.stop("fe-1")
		r.now = r.now.Add(c.deadFor)
		if c.fails {
			r.Expect(r.exec(setBalance)).To(MatchError(ContainSubstring("set config for fe[fe-1] failed")), "%v", c)
		} else {
			r.Expect(r.exec(setBalance)).To(Succeed(), "%v", c)
		}
		r.Expect(r.member("fe-2").Settings).To(HaveKeyWithValue("tablet_sched_disable_balance", "true"))
	}
}

func TestReplicasCatchUpFromTheFirstRest(t *testing.T) {
	r := newRig(t, "3.3.0")
	r.Expect(r.member("be-1").Behind).To(BeFalse(), "a new BE has missed nothing")
	r.stop("be-1")
	r.resume("be-1")
	r.now = r.now.Add(time.Hour)
	r.Expect(r.cluster.StartCatchUps()).To(BeFalse())
	r.Expect(r.cluster.NextDeadline()).To(Equal(time.Minute))

	r.now = r.now.Add(time.Minute - 1)
	r.Expect(r.cluster.StartCatchUps()).To(BeFalse())
	r.Expect(r.probe("be-1")).To(Equal(Health{CatchUp: time.Minute}))
	r.Expect(r.cell("SHOW PROC '/cluster_balance'", "running_tablets", "Number")).To(Equal("12"))
	r.Expect(r.cell("SHOW PROC '/statistic'", "Total", "UnhealthyTabletNum")).To(Equal("12"))

	r.now = r.now.Add(1)
	r.Expect(r.cluster.StartCatchUps()).To(BeTrue())
	r.Expect(r.member("be-1").Behind).To(BeTrue(), "the clock alone finishes nothing")
	r.cluster.FinishCatchUps()
	r.Expect(r.member("be-1").Behind).To(BeFalse())
	r.Expect(r.cell("SHOW PROC '/cluster_balance'", "running_tablets", "Number")).To(Equal("0"))
}

func TestLead(t *testing.T) {
	r := newRig(t, "3.3.0")
	r.Expect(r.cluster.Lead(r.running["fe-2"])).To(Succeed())
	r.Expect(r.cell("SHOW FRONTENDS", "fe-2", "Role")).To(Equal("LEADER"))
	r.Expect(r.probe("fe-0")).To(BeZero())

	r.stop("fe-1", "fe-2")
	r.Expect(r.cluster.Lead(r.running["fe-1"])).To(MatchError("it is not up"))
	r.Expect(r.cluster.Lead(r.running["fe-0"])).To(MatchError(ContainSubstring("no majority")))
}
