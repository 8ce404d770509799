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
		{"starrocks", []string{"1", "2"}, starrocks.Flaws, starrocks.Manifests, false, starrocks.SetUp, nil},
		{"hdfs", []string{"1", "2"}, hdfs.Flaws, hdfs.Manifests, false, hdfs.SetUp, nil},
		{"matrixone", []string{"1", "2"}, matrixone.Flaws, matrixone.Manifests, false, matrixone.SetUp, nil},
		{"cn-store", []string{"1"}, nil, matrixone.StoreManifests, false, matrixone.SetUpStore, nil},
		{"kruise", []string{"1"}, nil, kruise.Manifests, false, kruise.SetUp, nil},
		{"storage", []string{"1", "2"}, storage.Flaws, storage.Manifests, true, storage.SetUp, storage.Tool},
	}
}

// A stand-in must take over before main, which in a user's test binary is not ours.
func init() {
	if len(os.Args) < 3 || os.Args[0] != Command {
		return
	}
	all := All()
	s := all[slices.IndexFunc(all, func(s StandIn) bool { return s.Name == os.Args[1] })]
	version, flaws := os.Args[2], os.Args[3:]
	var err error
	if i := slices.Index(flaws, "--"); i < 0 {
		err = kit.Run(s.Name, version, flaws, s.setUp)
	} else if s.tool == nil {
		err = fmt.Errorf("%s has no tool", s.Name)
	} else {
		err = kit.RunTool(version, flaws[:i], func(ctx context.Context, o kit.Operator) error { return s.tool(ctx, o, flaws[i+1:]) })
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}
