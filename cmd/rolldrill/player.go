package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/rolldrill/rolldrill/clusters/fecontainer"
	"github.com/rolldrill/rolldrill/clusters/images"
	"github.com/rolldrill/rolldrill/clusters/kind"
	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/reports"
)

// A player holds what every command that plays scenarios has in common.
type player struct {
	flags            *pflag.FlagSet
	options          harness.Options
	out, fe, backend string
	kind             kind.Options
	timeout          time.Duration
	jobs             int
	keep             bool
	// temporary says that out was made up.
	temporary bool

	mu    sync.Mutex
	taken map[string]bool
}

func (p *player) addFlags(flags *pflag.FlagSet) {
	p.flags, p.taken, p.jobs, p.options.Images = flags, map[string]bool{}, 1, images.Extract
	flags.StringVar(&p.out, "out", "", "`folder` for reports, traces and logs (default: a temporary one, kept unless all pass)")
	flags.DurationVar(&p.timeout, "timeout", 30*time.Minute, "limit for each run")
	flags.DurationVar(&p.options.Patience, "patience", 0, "how long a step may go without progress (default: 1m, and 10m on real nodes)")
	flags.BoolVar(&p.options.WaitTimers, "wait-timers", false, "wait out the profile's timer horizon even where no timer is evident")
	flags.StringVar(&p.fe, "fe", "simulator", "what answers SQL: simulator, pods, or `container[=IMAGE]` (default image: "+fecontainer.DefaultImage+")")
	flags.StringVar(&p.backend, "backend", "envtest", "`where` to play: envtest, kind[=NODE_IMAGE], or attach=KUBECONFIG of a disposable cluster")
	flags.IntVar(&p.kind.Nodes, "nodes", 1, "number of kind nodes")
	flags.StringArrayVar(&p.kind.Load, "load", nil, "put a local image on the kind nodes, as `IMAGE[=NAME,...]`")
	machineFlags(flags, &p.options)
}

func (p *player) addJobsFlag() {
	p.flags.IntVar(&p.jobs, "jobs", min(runtime.NumCPU(), 4), "play `N` cells or trials at once")
}

func (p *player) addKeepFlag() {
	p.flags.BoolVar(&p.keep, "keep", false, "leave the control plane up after the run, until interrupted")
}

func machineFlags(flags *pflag.FlagSet, options *harness.Options) {
	flags.StringVar(&options.Kubernetes, "kubernetes", "", "Kubernetes `version` (default: $ROLLDRILL_KUBERNETES, then 1.34.3)")
	flags.StringVar(&options.Binaries, "binaries", "", "`folder` with etcd, kube-apiserver and kube-controller-manager (default: $ROLLDRILL_BINARIES)")
	flags.BoolVar(&options.NoSandbox, "no-sandbox", false, "run the operator on the host's network")
}

func (p *player) checkFlags() (errs []error) {
	if p.timeout <= 0 {
		errs = append(errs, fmt.Errorf("--timeout %s: want a positive duration", p.timeout))
	}
	if p.jobs < 1 {
		errs = append(errs, fmt.Errorf("--jobs %d: want 1 or more", p.jobs))
	}
	p.options.FEPods = p.fe == "pods"
	if fe, image, named := strings.Cut(p.fe, "="); fe == "container" && (!named || image != "") {
		p.options.FE = fecontainer.ForRun(image)
	} else if p.fe != "simulator" && !p.options.FEPods {
		errs = append(errs, fmt.Errorf("--fe %q: want simulator, pods, container or container=IMAGE", p.fe))
	}
	return append(errs, p.chooseBackend())
}

func (p *player) chooseBackend() error {
	name, value, valued := strings.Cut(p.backend, "=")
	switch {
	case name == "kind" && valued == (value != ""):
		if p.kind.Image = value; p.kind.Nodes < 1 {
			return fmt.Errorf("--nodes %d: want 1 or more", p.kind.Nodes)
		}
		p.options.Cluster = p.kind.Start
		return p.kind.Validate()
	case p.flags.Changed("nodes") || p.flags.Changed("load"):
		return errors.New("--nodes and --load are for --backend kind")
	case name == "attach" && value != "":
		p.options.Kubeconfig, p.jobs = value, 1
	case p.backend != "envtest":
		return fmt.Errorf("--backend %q: want envtest, kind, kind=NODE_IMAGE or attach=KUBECONFIG", p.backend)
	}
	return nil
}

// checking are the options under which releases are fetched and built.
func (p *player) checking() harness.Options {
	options := p.options
	options.Progress = func(line string) { fmt.Fprintln(os.Stderr, line) }
	return options
}

// begin reports each mistake once or, if there is none, prepares the output folder.
func (p *player) begin(ctx context.Context, errs []error) (err error) {
	if ctx.Err() != nil {
		return exit{statusInconclusive, context.Cause(ctx)}
	}
	if err := errors.Join(errs...); err != nil {
		var problems []string
		for line := range strings.SplitSeq(err.Error(), "\n") {
			if !slices.Contains(problems, line) {
				problems = append(problems, line)
			}
		}
		return &harness.InputError{Problems: problems}
	}
	if p.temporary = p.out == ""; p.temporary {
		if p.out, err = os.MkdirTemp("", "rolldrill-out-"); err != nil {
			return exit{statusInconclusive, err}
		}
	}
	return makeOut(p.out)
}

func makeOut(dir string) error {
	if err := reports.Clear(dir); err != nil {
		return fmt.Errorf("--out %q: %w", dir, err)
	}
	return nil
}

// finish writes the reports. cause is what kept some run from being played.
func (p *player) finish(report reports.Report, cause error) error {
	terminal().Summarize(report)
	err := exitFor(report.Runs, errors.Join(cause, report.Write(p.out)))
	if err == nil && p.temporary {
		_ = os.RemoveAll(p.out)
	} else {
		fmt.Fprintln(os.Stderr, "report:", filepath.Join(p.out, "report.html"))
	}
	return err
}

// play runs a scenario in a folder under out. An error is among the run's doubts, and keeps it from passing.
func (p *player) play(ctx context.Context, s harness.Scenario, options harness.Options, folder string) result.Run {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	limit := time.AfterFunc(p.timeout, func() { cancel(fmt.Errorf("--timeout of %s passed", p.timeout)) })
	defer limit.Stop()
	progress := startProgress(s.Name, p.jobs > 1)
	stop := sync.OnceFunc(progress.stop)
	defer stop()
	options.Dir, options.Progress = filepath.Join(p.out, folder), progress.show
	if p.keep {
		options.Keep = func(run result.Run, kubeconfig string, databases map[string]string) {
			limit.Stop()
			stop()
			p.announce(run, kubeconfig, databases)
		}
	}
	run, _ := harness.Run(ctx, s, options)
	return run
}

func (p *player) announce(run result.Run, kubeconfig string, databases map[string]string) {
	terminal().Print(run)
	if err := reports.New([]result.Run{run}).Write(p.out); err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	lines := []string{"The control plane stays up until you press Ctrl-C.", "  kubectl --kubeconfig " + shellescape.Quote(kubeconfig) + " get pods -A"}
	for _, name := range slices.Sorted(maps.Keys(databases)) {
		host, port, _ := net.SplitHostPort(databases[name])
		lines = append(lines, fmt.Sprintf("  mysql -h %s -P %s -u root    # %s", host, port, name))
	}
	fmt.Println(strings.Join(lines, "\n"))
}

// show prints a run, unless --keep has.
func (p *player) show(run result.Run) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.keep || run.Trace == "" || len(run.Doubts) > 0 {
		terminal().Print(run)
	}
}

var unsafeInName = regexp.MustCompile(`[^\w-]+`)

// folder returns a name that no other run of this command has.
func (p *player) folder(scenario string) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	base := fmt.Sprintf("%.100s", unsafeInName.ReplaceAllString(scenario, "-"))
	name := base
	for n := 2; p.taken[strings.ToLower(name)]; n++ {
		name = fmt.Sprintf("%s-%d", base, n)
	}
	p.taken[strings.ToLower(name)] = true
	return name
}

// again is a command with the flags that were given, less those that do not bear on one run.
func (p *player) again(words ...string) string {
	p.flags.Visit(func(f *pflag.Flag) {
		if slices.Contains([]string{"release", "out", "repeat", "seed", "explore", "budget", "jobs", "keep", "shard", "merge"}, f.Name) {
			return
		}
		values := []string{f.Value.String()}
		if list, ok := f.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		for _, value := range values {
			words = append(words, "--"+f.Name+"="+value)
		}
	})
	return shellescape.QuoteCommand(append([]string{"rolldrill"}, words...))
}

func terminal() reports.Terminal {
	t := reports.Terminal{Writer: os.Stdout}
	if fd := int(os.Stdout.Fd()); term.IsTerminal(fd) {
		t.Width, _, _ = term.GetSize(fd)
		t.Colour = os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	}
	if columns, err := strconv.Atoi(os.Getenv("COLUMNS")); err == nil && columns > 0 {
		t.Width = columns
	}
	return t
}
