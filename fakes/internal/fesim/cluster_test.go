package fesim

import (
	"testing"

	"github.com/Masterminds/semver/v3"
	. "github.com/onsi/gomega"
)

func start(c *Cluster, role, host string, conf map[string]string) *Process {
	p := &Process{Role: role, Host: host, Version: semver.MustParse("3.3.11"), Conf: conf, Founder: host == "fe-0"}
	c.Start(p)
	c.SetUp(p, true)
	return p
}

func TestNothingRegistersBeforeTheFounderIsUp(t *testing.T) {
	g := NewWithT(t)
	var c Cluster
	follower := start(&c, FE, "fe-1", nil)
	start(&c, BE, "be-0", nil)
	g.Expect(c.Members()).To(HaveEach(HaveField("Registered", false)))
	g.Expect(c.Serves(follower)).To(BeFalse())

	start(&c, FE, "fe-0", nil)
	g.Expect(c.Members()).To(HaveEach(HaveField("Registered", true)))
	g.Expect(c.Members()["fe-0"].Leader).To(BeTrue())
	g.Expect(c.Serves(follower)).To(BeTrue())
}

func TestARestartedFEGoesBackToItsConfigFile(t *testing.T) {
	const key = "tablet_sched_max_balancing_tablets"
	g := NewWithT(t)
	var c Cluster
	conf := map[string]string{"max_balancing_tablets": "7"}
	leader := start(&c, FE, "fe-0", conf)
	start(&c, FE, "fe-1", conf)
	restarting := start(&c, FE, "fe-2", conf)
	g.Expect(c.Exec(leader, `ADMIN SET FRONTEND CONFIG ("max_balancing_tablets" = "0")`)).Error().NotTo(HaveOccurred())

	c.Stop(restarting)
	g.Expect(c.Members()["fe-2"]).To(Equal(Member{Registered: true, Voter: true}))
	g.Expect(c.Exec(restarting, "SELECT 1")).Error().To(MatchError(ErrDown))

	start(&c, FE, "fe-2", conf)
	g.Expect(c.Members()["fe-1"].Settings).To(HaveKeyWithValue(key, "0"))
	g.Expect(c.Members()["fe-2"].Settings).To(HaveKeyWithValue(key, "7"))
}

func TestADrainWaitsForEnoughLiveBEs(t *testing.T) {
	g := NewWithT(t)
	var c Cluster
	leader := start(&c, FE, "fe-0", nil)
	target := start(&c, BE, "be-0", nil)
	for _, host := range []string{"be-1", "be-2", "be-3"} {
		start(&c, BE, host, nil)
	}
	g.Expect(c.Exec(leader, `ALTER SYSTEM DECOMMISSION BACKEND "be-3:9050"`)).Error().NotTo(HaveOccurred())
	c.SetUp(target, false)
	g.Expect(c.Draining()).To(BeFalse())

	c.SetUp(target, true)
	g.Expect(c.Draining()).To(BeTrue())
	c.Drain()
	g.Expect(c.Members()["be-3"].Registered).To(BeFalse())
	g.Expect(c.Members()["be-0"].Tablets).To(Equal(tablets))
}
