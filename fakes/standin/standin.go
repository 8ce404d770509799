// Package standin holds the operators behind builtin: releases. Some have named flaws.
//
// A stand-in runs as a process of its own, like any release: the harness's executable, started under
// the name Command with the stand-in's name, version and flaws as arguments.
package standin

import (
	"context"
	"fmt"
	"os"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/rolldrill/rolldrill/fakes/internal/hdfs"
	"github.com/rolldrill/rolldrill/fakes/internal/kit"
	"github.com/rolldrill/rolldrill/fakes/internal/kruise"
	"github.com/rolldrill/rolldrill/fakes/internal/matrixone"
	"github.com/rolldrill/rolldrill/fakes/internal/starrocks"
	"github.com/rolldrill/rolldrill/fakes/internal/storage"
)

const (
	// Command is the program name that makes an executable that links this package a stand-in.
	Command = "rolldrill-standin"
	// NoDatabase is to be set in a stand-in's environment when nothing will answer its SQL.
	NoDatabase = kit.NoDatabase
)

// StandIn describes one operator.
type StandIn struct {
	Name     string
	Versions []string
	// Flaws holds each flaw's name, and what it does.
	Flaws [][2]string
	// Manifests returns its CRDs, RBAC and Deployment, given its version and flaws.
	Manifests func(version string, flaws []string) string
	// Chart says that it is upgraded as Helm would.
	Chart bool

	setUp func(manager.Manager, kit.Operator) error
	// tool runs in its place if further arguments follow "--".
	tool func(context.Context, kit.Operator, []string) error
}

// All lists the stand-ins.
func All() []StandIn {
	return []StandIn{
		{Name: "starrocks", Versions: []string{"1", "2"}, Flaws: asPairs(starrocks.Flaws), Manifests: starrocks.Manifests, setUp: starrocks.SetUp},
		{Name: "hdfs", Versions: []string{"1", "2"}, Flaws: asPairs(hdfs.Flaws), Manifests: hdfs.Manifests, setUp: hdfs.SetUp},
		{Name: "matrixone", Versions: []string{"1", "2"}, Flaws: asPairs(matrixone.Flaws), Manifests: matrixone.Manifests, setUp: matrixone.SetUp},
		{Name: "cn-store", Versions: []string{"1"}, Manifests: matrixone.StoreManifests, setUp: matrixone.SetUpStore},
		{Name: "kruise", Versions: []string{"1"}, Manifests: kruise.Manifests, setUp: kruise.SetUp},
		{
			Name: "storage", Versions: []string{"1", "2"}, Flaws: asPairs(storage.Flaws), Manifests: storage.Manifests,
			Chart: true, setUp: storage.SetUp, tool: storage.Tool,
		},
	}
}

// asPairs gives flaws the type that StandIn.Flaws was released with.
func asPairs(flaws []kit.Flaw) (pairs [][2]string) {
	for _, flaw := range flaws {
		pairs = append(pairs, [2]string{flaw.Name, flaw.Effect})
	}
	return pairs
}

// The stand-in must take over before main runs, because in a user's test binary main belongs to the user.
func init() {
	if len(os.Args) < 3 || os.Args[0] != Command {
		return
	}
	if err := run(os.Args[1], os.Args[2], os.Args[3:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// run runs a stand-in with the flaws in args. If args has a "--", it runs the stand-in's tool with what follows.
func run(name, version string, args []string) error {
	all := All()
	s := all[slices.IndexFunc(all, func(s StandIn) bool { return s.Name == name })]
	separator := slices.Index(args, "--")
	if separator < 0 {
		return kit.Run(s.Name, version, args, s.setUp)
	}
	if s.tool == nil {
		return fmt.Errorf("%s has no tool", s.Name)
	}
	flaws, toolArgs := args[:separator], args[separator+1:]
	return kit.RunTool(version, flaws, func(ctx context.Context, o kit.Operator) error { return s.tool(ctx, o, toolArgs) })
}
