package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/rolldrill/rolldrill/clusters/attach"
	"github.com/rolldrill/rolldrill/clusters/binaries"
	"github.com/rolldrill/rolldrill/fakes/kubelet"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// Backend describes where and how a scenario is to be played.
type Backend struct {
	// Binaries has the Kubernetes version and the folder of binaries that the user asked for, if any.
	Binaries binaries.Request
	// Kubeconfig names a cluster to attach to. BootsCluster says that one is to be booted and then attached to.
	Kubeconfig   string
	BootsCluster bool
	// FEContainer and FEPods each send SQL to a real FE in place of the simulator.
	FEContainer, FEPods bool
	Sandbox             bool
	// Patience is 0 for the default.
	Patience time.Duration
}

// RealNodes reports whether pods run on a cluster's own nodes, and not on simulated ones.
func (b Backend) RealNodes() bool { return b.Kubeconfig != "" || b.BootsCluster }

// Database says, for the trace's header, what the operator's SQL will reach.
// Outside the sandbox it reaches nothing, because the names of the cluster's Services do not resolve there.
func (b Backend) Database(p *Plan) string {
	switch {
	case p.Profile.Database == "" || !b.Sandbox:
		return ""
	case b.FEContainer:
		return trace.SingleFE
	case b.FEPods:
		return trace.InPods
	}
	return trace.Simulated
}

// check reports the options that do not go together, and each part of the scenario that the backend cannot play.
func (b Backend) check(report *reporter, s Scenario, p *Plan) {
	if b.FEPods && (!b.RealNodes() || b.FEContainer) {
		report.addOption("FEs in pods need a cluster with real nodes, and no FE container")
	}
	if b.RealNodes() {
		b.checkKubeconfig(report)
		refuseNodeFaults(report, "setup", s.Setup)
		refuseNodeFaults(report, "steps", s.Steps)
		refuseUnplayableReleases(report, p)
		slices.Sort(report.problems)
	} else {
		b.checkBinaries(report)
	}
	if b.Patience < 0 {
		report.addOption(fmt.Sprintf("patience %s: want a positive duration", b.Patience))
	}
	wantsRealFE := b.FEContainer || b.FEPods
	if wantsRealFE && p.Profile != nil && b.Database(p) == "" {
		report.add("profile", "an FE container, like FEs in pods, needs the sandbox, and a profile with a database")
	}
	if wantsRealFE {
		refuseLeaderSteps(report, "setup", s.Setup)
		refuseLeaderSteps(report, "steps", s.Steps)
	}
}

func (b Backend) checkBinaries(report *reporter) {
	if err := b.Binaries.Validate(); err != nil {
		report.addOption(err.Error())
	}
}

func (b Backend) checkKubeconfig(report *reporter) {
	if b.Kubeconfig == "" {
		return
	}
	if _, err := attach.Load(b.Kubeconfig); err != nil {
		report.addOption(err.Error())
	}
	if b.BootsCluster {
		report.addOption("give either a kubeconfig or a cluster to boot")
	}
	if b.Binaries.Version != "" {
		report.addOption(fmt.Sprintf("Kubernetes %s: an attached cluster has the version that it has", b.Binaries.Version))
	}
}

// refuseNodeFaults reports the faults that only simulated nodes can play.
func refuseNodeFaults(report *reporter, section string, steps []Step) {
	for i, step := range steps {
		if step.Fault != nil && step.Fault.NeedsNodes() {
			report.add(itemPath(section, i)+".fault", fmt.Sprintf("real nodes cannot play the fault %s", step.Fault))
		}
	}
}

// refuseLeaderSteps is for a real FE, which holds its own elections.
func refuseLeaderSteps(report *reporter, section string, steps []Step) {
	for i, step := range steps {
		if step.Leader != "" {
			report.add(itemPath(section, i)+".leader", "only the FE simulator lets a step choose the leader")
		}
	}
}

// refuseUnplayableReleases reports the releases that work only with a local control plane and simulated nodes.
func refuseUnplayableReleases(report *reporter, p *Plan) {
	for _, name := range p.usedReleases() {
		for _, r := range p.withCompanions(name) {
			if r.HasWebhooks() {
				report.add("releases."+name, fmt.Sprintf("real nodes cannot play %s: their API server cannot reach its webhooks", r.Label))
			}
			if slices.ContainsFunc(r.CRDs, kubelet.PlaysDaemonFor) {
				report.add("releases."+name, fmt.Sprintf("real nodes cannot play %s: its in-place updates need kruise-daemon", r.Label))
			}
		}
	}
}
