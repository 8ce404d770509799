package harness

import (
	"context"
	"os"
	"time"

	"github.com/rolldrill/rolldrill/clusters/binaries"
	"github.com/rolldrill/rolldrill/harness/internal/plan"
	"github.com/rolldrill/rolldrill/harness/result"
)

// Options say how to run. The zero value is fine.
type Options struct {
	// Dir gets trace.jsonl and the process logs. Without it they are not kept. An earlier trace is removed even if the run cannot start.
	Dir string
	// Seed picks the order in which pods come and go. With 0, all that can go at a time do.
	Seed int64
	// Kubernetes is a version such as "1.34". It defaults to $ROLLDRILL_KUBERNETES, then to 1.34.3.
	Kubernetes string
	// Binaries is a folder with etcd, kube-apiserver and kube-controller-manager. It defaults to
	// $ROLLDRILL_BINARIES; with neither, they are provisioned.
	Binaries string
	// Kubeconfig attaches to the disposable cluster of that file's current context, in place of envtest.
	// Only one run at a time can use a cluster. See docs/backends.md.
	Kubeconfig string
	// Cluster boots a cluster to attach to, and is given Kubernetes. Its stop deletes that, after writing its
	// logs to a folder if given one. Package clusters/kind has one.
	Cluster func(ctx context.Context, kubernetes string, progress func(string)) (kubeconfig string, stop func(logs string) error, err error)
	// FEPods sends SQL to the FEs in the pods of such a cluster, through port-forwards, in place of the simulator.
	FEPods bool
	// NoSandbox runs the operator on the host's network, as does ROLLDRILL_NO_SANDBOX=1.
	NoSandbox bool
	// FE starts an FE to which SQL goes in place of the simulator, and returns its MySQL address.
	// Package clusters/fecontainer has one.
	FE func(context.Context) (address string, stop func() error, err error)
	// Images takes the operator out of an image, for image: and helm: releases. Package clusters/images has one.
	Images func(ctx context.Context, image, command string, progress func(string)) (dir string, err error)
	// Keep, if set, is called with the result while the control plane is still up, and Run returns only when its context ends.
	// It gets the path of a kubeconfig, and the MySQL address of each database.
	Keep func(run result.Run, kubeconfig string, databases map[string]string)
	// WaitTimers waits out the profile's timer horizon and held faults in real time, even where no timer is evident.
	WaitTimers bool
	// Patience is how long a step may go without progress. It defaults to a minute, and on real nodes to ten.
	Patience time.Duration
	// Snapshots, if set, lets the run go on from the setup of an earlier run that had the same one.
	Snapshots *Snapshots
	// Progress gets a line for each thing that happens. Those within a step are indented.
	Progress func(line string)
	// Command is the command line that repeats the run, for the report.
	Command string
}

func (o Options) backend() plan.Backend {
	return plan.Backend{
		Binaries:     o.binaries(),
		Kubeconfig:   o.Kubeconfig,
		BootsCluster: o.Cluster != nil,
		FEContainer:  o.FE != nil,
		FEPods:       o.FEPods,
		Sandbox:      o.sandbox(),
		Patience:     o.Patience,
	}
}

func (o Options) binaries() binaries.Request {
	return binaries.Request{Version: o.Kubernetes, Dir: o.Binaries}
}

func (o Options) sandbox() bool { return !o.NoSandbox && os.Getenv("ROLLDRILL_NO_SANDBOX") != "1" }

func (o Options) progress() func(string) {
	if o.Progress == nil {
		return func(string) {}
	}
	return o.Progress
}
