// Command rolldrill rehearses Kubernetes operator upgrades. See docs/cli.md.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/rolldrill/rolldrill/harness/result"
)

// gcPercent is half of Go's default. Most of the heap is the trace, which stays, and the control plane needs the memory.
const gcPercent = 50

func main() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// The first signal restores the default handlers, so a second one ends rolldrill at once. Its child processes end with it.
	context.AfterFunc(ctx, stop)

	err := execute(ctx, os.Args[1:])
	if err == nil {
		return
	}
	exit, ok := errors.AsType[exitError](err)
	if !ok {
		exit = exitError{statusBadInput, err}
	}
	if exit.cause != nil {
		fmt.Fprintln(os.Stderr, result.Plain(exit.cause.Error()))
	}
	os.Exit(exit.status)
}

// execute runs a command line. However that ends, no verdict of an earlier command is left in its --out.
func execute(ctx context.Context, args []string) error {
	root := rootCommand()
	root.SetArgs(args)
	parsed := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		parsed = true
		return withdrawVerdicts(cmd, args)
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !parsed {
		return errors.Join(err, withdrawVerdicts(cmd, args))
	}
	return err
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "rolldrill",
		Short: "Rehearse a Kubernetes operator upgrade: which pods restart, why, and is quorum at risk?",
		Long: "Rehearse a Kubernetes operator upgrade: which pods restart, why, and is quorum at risk?\n\n" +
			"Exit status: 0 pass, 1 an invariant failed, 2 bad input, 3 inconclusive or could not run.",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(
		runCommand(), preflightCommand(), checkCommand(), matrixCommand(), bisectCommand(),
		importCommand(), initCommand(),
		listCommand(), doctorCommand(), versionCommand(),
	)
	return root
}
