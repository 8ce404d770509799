package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rolldrill/rolldrill/cmd/rolldrill/internal/batch"
)

// reportingCommands write reports to --out. The root stands for a command whose name is misspelt.
var reportingCommands = []string{"rolldrill", "run", "preflight", "matrix", "bisect", "check"}

// withdrawVerdicts removes from --out what could be taken for the result of this command.
// It reads the words themselves, since the parser of flags stops at the first that it does not know.
func withdrawVerdicts(cmd *cobra.Command, args []string) error {
	out, inputs := splitOut(args)
	if out == "" || !slices.Contains(reportingCommands, cmd.Name()) {
		return nil
	}
	merges := slices.ContainsFunc(args, func(arg string) bool { return arg == "--merge" || strings.HasPrefix(arg, "--merge=") })
	earlier := batch.Earlier{Out: out, Inputs: inputs}
	err := earlier.WithdrawReports()
	switch {
	case merges:
	case cmd.Name() == "preflight":
		err = errors.Join(err, earlier.WithdrawPreflight())
	case cmd.Name() == "matrix":
		err = errors.Join(err, earlier.WithdrawCells())
	}
	return outError(out, err)
}

// splitOut returns the last value of --out, and all else on a command line that may be a path.
func splitOut(args []string) (out string, others []string) {
	for i := 0; i < len(args); i++ {
		name, value, hasValue := strings.Cut(args[i], "=")
		switch {
		case args[i] == "--":
			return out, append(others, args[i+1:]...)
		case name == "--out" && hasValue:
			out = value
		case name == "--out" && i+1 < len(args):
			i++
			out = args[i]
		case hasValue:
			others = append(others, args[i], value)
		default:
			others = append(others, args[i])
		}
	}
	return out, others
}

// prepareOut creates the output folder, and checks that it can be written.
func prepareOut(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return outError(dir, err)
	}
	probe, err := os.CreateTemp(dir, ".rolldrill-")
	if err != nil {
		return outError(dir, err)
	}
	return outError(dir, errors.Join(probe.Close(), os.Remove(probe.Name())))
}

func outError(dir string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("--out %q: %w", dir, err)
}
