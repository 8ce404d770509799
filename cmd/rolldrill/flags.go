package main

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/rolldrill/rolldrill/clusters/fecontainer"
	"github.com/rolldrill/rolldrill/clusters/images"
	"github.com/rolldrill/rolldrill/clusters/kind"
	"github.com/rolldrill/rolldrill/harness"
)

// playFlags are the flags that the commands which play scenarios share.
type playFlags struct {
	flags *pflag.FlagSet
	// options are complete only after applyFlags.
	options harness.Options
	out     string
	timeout time.Duration
	fe      string
	backend string
	kind    kind.Options
	jobs    int
	keep    bool

	baselineFile string
}

func (f *playFlags) addFlags(flags *pflag.FlagSet) {
	f.flags = flags
	f.jobs = 1
	f.options.Images = images.Extract
	flags.StringVar(&f.out, "out", "", "`folder` for reports, traces and logs (default: a temporary one, kept unless all pass)")
	flags.DurationVar(&f.timeout, "timeout", 30*time.Minute, "limit for each run")
	flags.DurationVar(&f.options.Patience, "patience", 0, "how long a step may go without progress (default: 1m, and 10m on real nodes)")
	flags.BoolVar(&f.options.WaitTimers, "wait-timers", false, "wait out the profile's timer horizon and held faults in real time, even where no timer is evident")
	flags.StringVar(&f.fe, "fe", "simulator", "what answers SQL: simulator, pods, or `container[=IMAGE]` (default image: "+fecontainer.DefaultImage+")")
	flags.StringVar(&f.backend, "backend", "envtest", "`where` to play: envtest, kind[=NODE_IMAGE], or attach=KUBECONFIG of a disposable cluster")
	flags.IntVar(&f.kind.Nodes, "nodes", 1, "number of kind nodes")
	flags.StringArrayVar(&f.kind.Load, "load", nil, "put a local image on the kind nodes, as `IMAGE[=NAME,...]`")
	addMachineFlags(flags, &f.options)
}

func (f *playFlags) addJobsFlag() {
	f.flags.IntVar(&f.jobs, "jobs", min(runtime.NumCPU(), 4), "play `N` cells or trials at once")
}

func (f *playFlags) addBaselineFlag() {
	f.flags.StringVar(&f.baselineFile, "baseline", "", "fail only for what is not in this earlier `RESULT.json`")
}

func (f *playFlags) addKeepFlag() {
	f.flags.BoolVar(&f.keep, "keep", false, "leave the control plane up after the run, until interrupted")
}

// addMachineFlags adds the flags that the doctor command has too.
func addMachineFlags(flags *pflag.FlagSet, options *harness.Options) {
	flags.StringVar(&options.Kubernetes, "kubernetes", "", "Kubernetes `version` (default: $ROLLDRILL_KUBERNETES, then 1.34.3)")
	flags.StringVar(&options.Binaries, "binaries", "", "`folder` with etcd, kube-apiserver and kube-controller-manager (default: $ROLLDRILL_BINARIES)")
	flags.BoolVar(&options.NoSandbox, "no-sandbox", false, "run the operator on the host's network")
}

// applyFlags completes the options from the parsed flags. Its error lists every mistake in them.
func (f *playFlags) applyFlags() error {
	var errs []error
	if f.timeout <= 0 {
		errs = append(errs, fmt.Errorf("--timeout %s: want a positive duration", f.timeout))
	}
	if f.jobs < 1 {
		errs = append(errs, fmt.Errorf("--jobs %d: want 1 or more", f.jobs))
	}
	errs = append(errs, f.applyFE())
	errs = append(errs, f.applyBackend())
	return errors.Join(errs...)
}

func (f *playFlags) applyFE() error {
	name, image, _ := strings.Cut(f.fe, "=")
	switch {
	case f.fe == "simulator":
	case f.fe == "pods":
		f.options.FEPods = true
	case f.fe == "container", name == "container" && image != "":
		f.options.FE = fecontainer.ForRun(image)
	default:
		return fmt.Errorf("--fe %q: want simulator, pods, container or container=IMAGE", f.fe)
	}
	return nil
}

func (f *playFlags) applyBackend() error {
	name, value, _ := strings.Cut(f.backend, "=")
	switch {
	case f.backend == "kind", name == "kind" && value != "":
		return f.applyKind(value)
	case f.flags.Changed("nodes") || f.flags.Changed("load"):
		return errors.New("--nodes and --load are for --backend kind")
	case name == "attach" && value != "":
		f.options.Kubeconfig = value
		// Only one run at a time can use a cluster.
		f.jobs = 1
	case f.backend != "envtest":
		return fmt.Errorf("--backend %q: want envtest, kind, kind=NODE_IMAGE or attach=KUBECONFIG", f.backend)
	}
	return nil
}

func (f *playFlags) applyKind(nodeImage string) error {
	f.kind.Image = nodeImage
	if f.kind.Nodes < 1 {
		return fmt.Errorf("--nodes %d: want 1 or more", f.kind.Nodes)
	}
	f.options.Cluster = f.kind.Start
	return f.kind.Validate()
}

// validationOptions returns the options for checking input, which may fetch and build releases and so reports progress.
func (f *playFlags) validationOptions() harness.Options {
	options := f.options
	options.Progress = printProgress
	return options
}
