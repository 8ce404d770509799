package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/rolldrill/rolldrill/cmd/rolldrill/internal/baseline"
	"github.com/rolldrill/rolldrill/cmd/rolldrill/internal/batch"
	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/reports"
)

// A player connects a batch to the flags and to the terminal. Each command that plays scenarios has one.
type player struct {
	playFlags
	// outIsTemporary says that no --out was given, so that the folder may be removed if all runs pass.
	outIsTemporary bool
	// baseline is nil without --baseline.
	baseline *baseline.Baseline

	mu sync.Mutex
	// unprinted are the runs that have finished. They wait for the last, so that the output can open with the worst advice.
	unprinted []result.Run
}

// begin returns the mistakes in the input as one error, with each line once. The list may hold nil errors.
// If there is no mistake, it prepares the output folder and returns a batch that plays into it.
func (p *player) begin(ctx context.Context, mistakes []error) (*batch.Batch, error) {
	if ctx.Err() != nil {
		return nil, exitError{statusInconclusive, context.Cause(ctx)}
	}
	mistakes = append(mistakes, p.loadBaseline())
	if err := errors.Join(mistakes...); err != nil {
		return nil, &harness.InputError{Problems: distinctLines(err.Error())}
	}
	if p.out == "" {
		dir, err := os.MkdirTemp("", "rolldrill-out-")
		if err != nil {
			return nil, exitError{statusInconclusive, err}
		}
		p.out = dir
		p.outIsTemporary = true
	}
	if err := prepareOut(p.out); err != nil {
		return nil, err
	}
	// A FlagSet is not safe for concurrent use, so it is read here and not for each run.
	sharedFlags := flagsToRepeat(p.flags)
	return &batch.Batch{
		Options:   p.options,
		Out:       p.out,
		Jobs:      p.jobs,
		RealNodes: p.backend != "envtest",
		Play:      p.play,
		Command:   func(rerun batch.Rerun) string { return commandLine(runArguments(rerun), sharedFlags) },
		Finished:  p.queueRun,
		Reused:    func(dir string) { fmt.Fprintln(os.Stderr, "kept from an earlier attempt:", dir) },
		Progress:  printProgress,
	}, nil
}

func (p *player) loadBaseline() (err error) {
	if !p.flags.Changed("baseline") {
		return nil
	}
	p.baseline, err = baseline.Load(p.baselineFile)
	if err != nil {
		return fmt.Errorf("--baseline %q: %w", p.baselineFile, err)
	}
	return nil
}

func distinctLines(text string) []string {
	var lines []string
	for line := range strings.SplitSeq(text, "\n") {
		if !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return lines
}

// finish publishes what a batch returned, and returns the command's exit.
func (p *player) finish(report reports.Report, batchErr error) error {
	if p.baseline != nil {
		// The runs that wait to be printed share their invariants with these, and so are marked too.
		report.Remarks = append(p.baseline.Excuse(report.Runs), report.Remarks...)
	}
	writeErr := p.publish(report)
	exit := exitFor(report.Runs, errors.Join(batchErr, writeErr))
	if exit == nil && p.outIsTemporary && !pointsInto(p.out, report) {
		_ = os.RemoveAll(p.out)
		return nil
	}
	p.pointToReport()
	return exit
}

// publish prints the runs and the summary, and writes the reports.
func (p *player) publish(report reports.Report) error {
	out := terminal()
	out.Advise(report)
	for _, run := range p.unprinted {
		out.Print(run)
	}
	out.Summarize(report)
	return report.Write(p.out)
}

func (p *player) pointToReport() {
	fmt.Fprintln(os.Stderr, "report:", filepath.Join(p.out, "report.html"))
}

// pointsInto reports whether a report names a file in a folder, as it does for a remedy, or for a finding that only a variation met.
func pointsInto(dir string, report reports.Report) bool {
	texts := slices.Clone(report.Remarks)
	for _, run := range report.Runs {
		for _, f := range run.Findings {
			texts = append(texts, f.Details...)
		}
	}
	return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, dir) })
}

// play plays one scenario within --timeout, and shows its progress.
func (p *player) play(ctx context.Context, s harness.Scenario, options harness.Options) result.Run {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	// This is a timer and not a deadline, because --keep has to lift it.
	timeout := time.AfterFunc(p.timeout, func() { cancel(fmt.Errorf("--timeout of %s passed", p.timeout)) })
	defer timeout.Stop()

	progress := startProgress(s.Name, p.jobs > 1)
	stopProgress := sync.OnceFunc(progress.stop)
	defer stopProgress()
	options.Progress = progress.show

	if p.keep {
		options.Keep = func(run result.Run, kubeconfig string, databases map[string]string) {
			timeout.Stop()
			stopProgress()
			p.printKept(run, kubeconfig, databases)
		}
	}
	// The error is also among the run's doubts, where it keeps the run from passing.
	run, _ := harness.Run(ctx, s, options)
	progress.show(string(run.Verdict))
	return run
}

// printKept reports a run whose control plane is still up, and says how to reach it.
func (p *player) printKept(run result.Run, kubeconfig string, databases map[string]string) {
	terminal().Print(run)
	if err := reports.New([]result.Run{run}).Write(p.out); err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	lines := []string{
		"The control plane stays up until you press Ctrl-C.",
		"  kubectl --kubeconfig " + shellescape.Quote(kubeconfig) + " get pods -A",
	}
	for _, name := range slices.Sorted(maps.Keys(databases)) {
		host, port, _ := net.SplitHostPort(databases[name])
		lines = append(lines, fmt.Sprintf("  mysql -h %s -P %s -u root    # %s", host, port, name))
	}
	fmt.Println(strings.Join(lines, "\n"))
}

// queueRun keeps a finished run for finish to print, unless printKept is sure to have done so. A run with doubts may not have got that far.
func (p *player) queueRun(run result.Run) {
	p.mu.Lock()
	defer p.mu.Unlock()
	alreadyPrinted := p.keep && run.Trace != "" && len(run.Doubts) == 0
	if !alreadyPrinted {
		p.unprinted = append(p.unprinted, run)
	}
}
