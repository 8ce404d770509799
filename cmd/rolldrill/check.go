package main

import (
	"github.com/spf13/cobra"

	"github.com/rolldrill/rolldrill/cmd/rolldrill/internal/batch"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/reports"
)

func checkCommand() *cobra.Command {
	var out string
	cmd := &cobra.Command{
		Use:     "check TRACE",
		Short:   "Judge a saved trace again, with no control plane",
		Example: "  rolldrill check results/operator-upgrade/trace.jsonl",
		Args:    cobra.ExactArgs(1),
		RunE:    func(_ *cobra.Command, args []string) error { return check(args[0], out) },
	}
	cmd.Flags().StringVar(&out, "out", "", "`folder` for the reports")
	return cmd
}

func check(path, out string) error {
	run, err := batch.Judge(path)
	if err != nil {
		return err
	}
	runs := []result.Run{run}
	var writeErr error
	if out != "" {
		if err := prepareOut(out); err != nil {
			return err
		}
		writeErr = reports.New(runs).Write(out)
	}
	terminal().Print(run)
	return exitFor(runs, writeErr)
}
