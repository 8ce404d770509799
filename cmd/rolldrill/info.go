package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/rolldrill/rolldrill/fakes/standin"
	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/scenarios"
)

func listCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "List the library's scenarios, the invariants, the profiles and the stand-ins",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return list() },
	}
}

func list() error {
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "Scenarios")
	for _, s := range scenarios.Library() {
		fmt.Fprintf(w, "  %s\t%s\n", s.Name, s.Description)
	}
	profiles, invariants := harness.Builtins()
	fmt.Fprintln(w, "\nInvariants")
	for _, name := range slices.Sorted(maps.Keys(invariants)) {
		fmt.Fprintf(w, "  %s\t%s\n", name, invariants[name])
	}
	fmt.Fprintf(w, "\nProfiles\n  %s\n", strings.Join(profiles, "\n  "))
	for _, s := range standin.All() {
		fmt.Fprintf(w, "\nStand-in builtin:%s@%s\n", s.Name, strings.Join(s.Versions, " or @"))
		for _, flaw := range s.Flaws {
			name, effect := flaw[0], flaw[1]
			fmt.Fprintf(w, "  +%s\t%s\n", name, effect)
		}
	}
	return w.Flush()
}

func doctorCommand() *cobra.Command {
	options := harness.Options{Progress: printProgress}
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check that this machine can run scenarios, provisioning what it lacks",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return doctor(cmd.Context(), options) },
	}
	addMachineFlags(cmd.Flags(), &options)
	return cmd
}

func doctor(ctx context.Context, options harness.Options) error {
	healthy := true
	harness.Diagnose(ctx, options, func(subject, detail string, err error) {
		if err != nil {
			healthy = false
			fmt.Printf("FAIL  %s: %v\n", subject, err)
			return
		}
		fmt.Printf("ok    %s: %s\n", subject, detail)
	})
	if !healthy {
		return exitError{status: statusInconclusive}
	}
	return nil
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		Run: func(*cobra.Command, []string) {
			fmt.Printf("rolldrill %s %s %s/%s\n", version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
		},
	}
}

func version() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return "(unknown)"
	}
	return info.Main.Version
}
