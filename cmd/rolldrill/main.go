// Command rolldrill rehearses Kubernetes operator upgrades. See docs/cli.md.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/rolldrill/rolldrill/harness/result"
)

// An exit is an error that sets the exit status. Any other error is bad input.
type exit struct {
	status int
	cause  error
}

const (
	statusFailed       = 1
	statusBadInput     = 2
	statusInconclusive = 3
)

func (e exit) Error() string { return fmt.Sprint(e.cause) }

// exitFor turns verdicts, and whatever kept the harness from finishing, into an exit. An accepted finding is no failure.
func exitFor(runs []result.Run, cause error) error {
	verdict := result.Pass
	for _, run := range runs {
		if len(run.Doubts) > 0 || len(run.Invariants) == 0 {
			verdict = verdict.And(result.Inconclusive)
		}
		for _, inv := range run.Invariants {
			if inv.Accepted == "" {
				verdict = verdict.And(inv.Verdict)
			}
		}
	}
	if verdict == result.Fail {
		return exit{statusFailed, cause}
	}
	if verdict != result.Pass || cause != nil {
		return exit{statusInconclusive, cause}
	}
	return nil
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// A second signal ends the program at once. Its children follow by themselves.
	context.AfterFunc(ctx, stop)
	root := &cobra.Command{
		Use:   "rolldrill",
		Short: "Rehearse a Kubernetes operator upgrade: which pods restart, why, and is quorum at risk?",
		Long: "Rehearse a Kubernetes operator upgrade: which pods restart, why, and is quorum at risk?\n\n" +
			"Exit status: 0 pass, 1 an invariant failed, 2 bad input, 3 inconclusive or could not run.",
		SilenceUsage: true, SilenceErrors: true,
	}
	root.AddCommand(runCommand(), preflightCommand(), checkCommand(), matrixCommand(), importCommand(), initCommand(), listCommand(), doctorCommand(), versionCommand())
	err := root.ExecuteContext(ctx)
	if err == nil {
		return
	}
	e, ok := errors.AsType[exit](err)
	if !ok {
		e = exit{statusBadInput, err}
	}
	if e.cause != nil {
		fmt.Fprintln(os.Stderr, result.Plain(e.cause.Error()))
	}
	os.Exit(e.status)
}
