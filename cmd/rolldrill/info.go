package main

import (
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
		RunE: func(*cobra.Command, []string) error {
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
					fmt.Fprintf(w, "  +%s\t%s\n", flaw[0], flaw[1])
				}
			}
			return w.Flush()
		},
	}
}

func doctorCommand() *cobra.Command {
	var options harness.Options
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check that this machine can run scenarios, provisioning what it lacks",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (outcome error) {
			options.Progress = func(line string) { fmt.Fprintln(os.Stderr, line) }
			harness.Diagnose(cmd.Context(), options, func(subject, detail string, err error) {
				if err != nil {
					outcome = exit{status: statusInconclusive}
					fmt.Printf("FAIL  %s: %v\n", subject, err)
				} else {
					fmt.Printf("ok    %s: %s\n", subject, detail)
				}
			})
			return outcome
		},
	}
	machineFlags(cmd.Flags(), &options)
	return cmd
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		Run: func(*cobra.Command, []string) {
			version := "(unknown)"
			if info, ok := debug.ReadBuildInfo(); ok {
				version = info.Main.Version
			}
			fmt.Printf("rolldrill %s %s %s/%s\n", version, runtime.Version(), runtime.GOOS, runtime.GOARCH)
		},
	}
}
