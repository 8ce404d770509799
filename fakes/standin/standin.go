// Package standin holds the operators behind builtin: releases. Some have named flaws.
//
// A stand-in runs as a process of its own, like any release: the harness's executable, started under
// the name Command with the stand-in's name, version and flaws as arguments.
package standin

import (
	"fmt"
	"os"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/rolldrill/rolldrill/fakes/internal/hdfs"
	"github.com/rolldrill/rolldrill/fakes/internal/kit"
	"github.com/rolldrill/rolldrill/fakes/internal/kruise"
	"github.com/rolldrill/rolldrill/fakes/internal/matrixone"
	"github.com/rolldrill/rolldrill/fakes/internal/starrocks"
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
	// Manifests returns its CRDs, RBAC and Deployment, given its flaws.
	Manifests func(flaws []string) string

	setUp func(manager.Manager, kit.Operator) error
}

// All lists the stand-ins.
func All() []StandIn {
	return []StandIn{
		{"starrocks", []string{"1", "2"}, starrocks.Flaws, starrocks.Manifests, starrocks.SetUp},
		{"hdfs", []string{"1", "2"}, hdfs.Flaws, hdfs.Manifests, hdfs.SetUp},
		{"matrixone", []string{"1", "2"}, matrixone.Flaws, matrixone.Manifests, matrixone.SetUp},
		{"cn-store", []string{"1"}, nil, matrixone.StoreManifests, matrixone.SetUpStore},
		{"kruise", []string{"1"}, nil, kruise.Manifests, kruise.SetUp},
	}
}

// A stand-in must take over before main, which in a user's test binary is not ours.
func init() {
	if len(os.Args) < 3 || os.Args[0] != Command {
		return
	}
	for _, s := range All() {
		if s.Name == os.Args[1] {
			fmt.Fprintln(os.Stderr, kit.Run(s.Name, os.Args[2], os.Args[3:], s.setUp))
		}
	}
	os.Exit(1)
}
