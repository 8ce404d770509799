package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/rolldrill/rolldrill/fakes/standin"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"rolldrill": main}) }

// TestOfflineScripts runs the scripts that need no Kubernetes binaries. None of them may reach the start of a run.
func TestOfflineScripts(t *testing.T) {
	testscript.Run(t, scriptParams("offline", nil))
}

// scriptParams sets up the scripts in a folder under testdata/script. Each gets the variables,
// a copy of the stored formats, and the commands status and manifests.
func scriptParams(folder string, variables map[string]string) testscript.Params {
	return testscript.Params{
		Dir: filepath.Join("testdata", "script", folder),
		Setup: func(env *testscript.Env) error {
			for name, value := range variables {
				env.Setenv(name, value)
			}
			return os.CopyFS(filepath.Join(env.WorkDir, "formats"), os.DirFS("testdata/formats"))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"status": expectStatus, "manifests": writeManifests},
	}
}

// expectStatus is the script command "status N ARGS...". It runs rolldrill, and fails unless that exits with status N.
func expectStatus(ts *testscript.TestScript, _ bool, args []string) {
	want := args[0]
	status := 0
	err := ts.Exec("rolldrill", args[1:]...)
	if exited, ok := errors.AsType[*exec.ExitError](err); ok {
		status = exited.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(status) != want {
		ts.Fatalf("exit status %d, want %s", status, want)
	}
}

// writeManifests is the script command "manifests STAND-IN FILE". It writes the CRDs, RBAC and Deployment of a stand-in.
func writeManifests(ts *testscript.TestScript, _ bool, args []string) {
	for _, s := range standin.All() {
		if s.Name == args[0] {
			ts.Check(os.WriteFile(ts.MkAbs(args[1]), []byte(s.Manifests(s.Versions[0], nil)), 0o644))
		}
	}
}
