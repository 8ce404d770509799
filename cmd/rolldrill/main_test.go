package main

import (
	"errors"
	"os"
	"os/exec"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/rolldrill/rolldrill/clusters/binaries"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"rolldrill": main}) }

func TestScripts(t *testing.T) {
	dir, err := binaries.Request{}.Find(t.Context(), func(line string) { t.Log(line) })
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Setenv("ROLLDRILL_BINARIES", dir)
			for _, name := range []string{"ROLLDRILL_FE_IMAGE", "DOCKER_HOST", "TESTCONTAINERS_HOST_OVERRIDE", "TESTCONTAINERS_RYUK_DISABLED"} {
				env.Setenv(name, os.Getenv(name))
			}
			return os.CopyFS(env.WorkDir+"/formats", os.DirFS("testdata/formats"))
		},
		Condition: func(name string) (bool, error) {
			_, err := os.Stat("/var/run/docker.sock")
			return map[string]bool{"docker": os.Getenv("ROLLDRILL_FE_IMAGE") != "", "engine": err == nil}[name], nil
		},
		// "status N ARGS..." runs rolldrill and wants that exit status.
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"status": func(ts *testscript.TestScript, _ bool, args []string) {
			status := 0
			err := ts.Exec("rolldrill", args[1:]...)
			if exited, ok := errors.AsType[*exec.ExitError](err); ok {
				status, err = exited.ExitCode(), nil
			}
			if ts.Check(err); strconv.Itoa(status) != args[0] {
				ts.Fatalf("exit status %d, want %s", status, args[0])
			}
		}},
	})
}
