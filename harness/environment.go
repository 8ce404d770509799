package harness

import (
	"context"
	"os"
	"path/filepath"

	"github.com/rolldrill/rolldrill/clusters/envtest"
	"github.com/rolldrill/rolldrill/harness/internal/invariant"
	"github.com/rolldrill/rolldrill/harness/internal/profiles"
	"github.com/rolldrill/rolldrill/harness/internal/sandbox"
)

// Builtins returns the names of the built-in profiles, and the built-in invariants with a line on each.
func Builtins() (profileNames []string, invariants map[string]string) {
	invariants = map[string]string{}
	for _, name := range invariant.Names() {
		invariants[name] = invariant.Summary(name)
	}
	return profiles.Names(), invariants
}

// Diagnose tries each thing that a run needs from this machine, and reports how it went.
// It provisions the control plane's binaries if need be.
func Diagnose(ctx context.Context, options Options, report func(subject, detail string, err error)) {
	if options.sandbox() {
		report("sandbox", "user, mount, network and PID namespaces work", trySandbox())
	}
	dir, err := options.binaries().Find(ctx, options.progress())
	report("binaries", dir, err)
	if err != nil {
		return
	}
	report("control plane", "etcd, the API server and the controllers start", tryControlPlane(ctx, dir))
}

func tryControlPlane(ctx context.Context, binariesDir string) error {
	plane, err := envtest.Start(ctx, binariesDir)
	if err != nil {
		return err
	}
	defer func() { _ = plane.Stop() }()
	return plane.StartControllers(ctx)
}

func trySandbox() error {
	scratch, err := os.MkdirTemp("", "rolldrill-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	p, err := sandbox.Prepare(sandbox.Spec{Isolate: true, Hostname: "doctor", Root: scratch, Log: filepath.Join(scratch, "log")})
	if err != nil {
		return err
	}
	p.Stop()
	return nil
}
