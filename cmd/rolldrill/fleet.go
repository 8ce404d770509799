package main

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/pflag"

	"github.com/rolldrill/rolldrill/harness"
)

// fleetFlags say where a user's resources are. The preflight, bisect, import and init commands share them.
type fleetFlags struct{ harness.Fleet }

func (f *fleetFlags) addFileFlags(flags *pflag.FlagSet) {
	flags.StringArrayVarP(&f.Paths, "filename", "f", nil, "`file` or folder of resources, or - for standard input; may be repeated")
	flags.StringVar(&f.Profile, "profile", "", "a built-in profile or a file (default: detected from the kinds)")
	flags.StringArrayVar(&f.KeepValues, "keep-value", nil, "`name` of a variable, annotation, flag, field or config key whose value is no secret; may be repeated")
}

func (f *fleetFlags) addFlags(flags *pflag.FlagSet) {
	f.addFileFlags(flags)
	flags.StringVar(&f.From, "from", "", "the old release's `REF`")
	flags.StringVar(&f.To, "to", "", "the new release's `REF`")
}

func (f *fleetFlags) addLiveClusterFlags(flags *pflag.FlagSet) {
	flags.StringVar(&f.Context, "context", "", "read a live cluster through this kubeconfig `context`; nothing is written to it")
	flags.StringVar(&f.Kubeconfig, "kubeconfig", "", "`file` that has the context (default: as for kubectl)")
	flags.StringVarP(&f.Namespace, "namespace", "n", "", "read only this namespace of the live cluster")
}

// load reads the fleet and returns its upgrade. The command's arguments count as further paths,
// because a shell expands "-f *.yaml" to one flag and many arguments.
//
// An exitError means that the fleet could not be read. Any other error is a mistake in the input.
func (f *fleetFlags) load(ctx context.Context, args []string) (harness.Scenario, error) {
	f.Paths = append(f.Paths, args...)
	fromFiles := len(f.Paths) > 0
	fromCluster := f.Context != ""
	mayBeInChart := !fromFiles && !fromCluster && strings.HasPrefix(f.From, "helm:")
	if fromFiles == fromCluster && !mayBeInChart {
		return harness.Scenario{}, errors.New("give the resources with -f, or else a live cluster with --context")
	}
	if !fromCluster && (f.Kubeconfig != "" || f.Namespace != "") {
		return harness.Scenario{}, errors.New("--kubeconfig and --namespace need --context: no cluster is read unless it is named")
	}
	s, err := f.Scenario(ctx)
	_, badInput := errors.AsType[*harness.InputError](err)
	if err != nil && !badInput {
		return s, exitError{statusInconclusive, err}
	}
	return s, err
}
