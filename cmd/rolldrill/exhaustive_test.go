//go:build exhaustive

package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestExhaustiveScripts runs the scripts that need a control plane or Docker, other than those of TestLiveScripts.
func TestExhaustiveScripts(t *testing.T) {
	variables := map[string]string{"ROLLDRILL_BINARIES": findBinaries(t)}
	for _, name := range []string{"ROLLDRILL_FE_IMAGE", "DOCKER_HOST", "TESTCONTAINERS_HOST_OVERRIDE", "TESTCONTAINERS_RYUK_DISABLED"} {
		variables[name] = os.Getenv(name)
	}
	// A script that builds an operator uses Go's cache, and not one of its own.
	goCache, err := exec.Command("go", "env", "GOCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	variables["GOCACHE"] = strings.TrimSpace(string(goCache))
	params := scriptParams("exhaustive", variables)
	params.Condition = dockerCondition
	testscript.Run(t, params)
}

// dockerCondition answers [docker], which holds if an FE image is named, and [engine], which holds if the default socket exists.
func dockerCondition(name string) (bool, error) {
	switch name {
	case "docker":
		return os.Getenv("ROLLDRILL_FE_IMAGE") != "", nil
	case "engine":
		_, err := os.Stat("/var/run/docker.sock")
		return err == nil, nil
	}
	return false, fmt.Errorf("unknown condition %q", name)
}
