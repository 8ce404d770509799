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
	cmd.Flags().StringVar(&out, "out", "", "`folder` for the reports")
	return cmd
}

func check(path, out string) error {
	run, err := judge(path)
	if err != nil {
		return err
	}
	runs := []result.Run{run}
	if out != "" {
		if err := makeOut(out); err != nil {
			return err
		}
		err = reports.New(runs).Write(out)
	}
	terminal().Print(run)
	return exitFor(runs, err)
}

// judge takes a trace, or a run's folder.
func judge(path string) (result.Run, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, "trace.jsonl")
	}
	recorded, err := readTrace(path)
	if err != nil {
		return result.Run{}, err
	}
	run := harness.Check(recorded)
	run.Trace = path
	return run, nil
}

func readTrace(path string) (*trace.Trace, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	recorded, err := trace.Read(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return recorded, nil
}
