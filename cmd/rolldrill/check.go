package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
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
	cmd.Flags().StringVar(&out, "out", "", "`folder` for result.json")
	return cmd
}

func check(path, out string) error {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, "trace.jsonl")
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	recorded, err := trace.Read(file)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	runs := []result.Run{harness.Check(recorded)}
	runs[0].Trace = path
	if out != "" {
		if err := makeOut(out); err != nil {
			return err
		}
		err = reports.Write(out, runs)
	}
	reports.Print(os.Stdout, runs[0])
	return exitFor(runs, err)
}
