// Package standin holds the operators behind builtin: releases. Each is correct unless given a flaw.
//
// A stand-in runs as a process of its own, like any release: the harness's executable, started under
// the name Command with the stand-in's name, version and flaws as arguments.
package standin

import (
	"fmt"
	"os"

	"github.com/rolldrill/rolldrill/fakes/internal/starrocks"
)

// Command is the program name that makes an executable that links this package a stand-in.
const Command = "rolldrill-standin"

// StandIn describes one operator.
type StandIn struct {
	Name     string
	Versions []string
	// Flaws holds each flaw's name, and what it does.
	Flaws [][2]string
	// Manifests are its CRDs, RBAC and Deployment.
	Manifests []byte

	run func(version string, flaws []string) error
}

// All lists the stand-ins.
func All() []StandIn {
	return []StandIn{{"starrocks", []string{"1", "2"}, starrocks.Flaws, starrocks.Manifests, starrocks.Run}}
}

// A stand-in must take over before main, which in a user's test binary is not ours.
func init() {
	if len(os.Args) < 3 || os.Args[0] != Command {
		return
	}
	for _, s := range All() {
		if s.Name == os.Args[1] {
			fmt.Fprintln(os.Stderr, s.run(os.Args[2], os.Args[3:]))
		}
	}
	os.Exit(1)
}
