package binaries

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/rolldrill/rolldrill/clusters/cache"
)

// fromModules builds the programs in throwaway modules. k8s.io/kubernetes points at its staging
// modules by relative path, so each of them is pinned to its published twin, v0.X.Y.
func fromModules(ctx context.Context, version, dir, scratch string) error {
	goMod := filepath.Join(scratch, "go.mod")
	goTool := func(args ...string) ([]byte, error) {
		cmd := exec.CommandContext(ctx, "go", args...)
		cmd.Dir = scratch
		cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOWORK=off", "GOFLAGS=-mod=mod -buildvcs=false")
		return cache.Output(cmd)
	}
	if err := os.WriteFile(goMod, []byte("module build\n"), 0o644); err != nil {
		return err
	}
	listed, err := goTool("mod", "download", "-json", "k8s.io/kubernetes@v"+version)
	if err != nil {
		return err
	}
	var module struct{ Version, GoMod string }
	if err := json.Unmarshal(listed, &module); err != nil {
		return err
	}
	pinned, err := pinStaging(module.GoMod, module.Version)
	if err != nil {
		return err
	}
	if err := os.WriteFile(goMod, []byte(pinned), 0o644); err != nil {
		return err
	}
	minor := strings.Split(module.Version, ".")[1]
	ldflags := fmt.Sprintf("-ldflags=-s -w -X %[1]s.gitVersion=%[2]s -X %[1]s.gitMajor=1 -X %[1]s.gitMinor=%[3]s",
		"k8s.io/component-base/version", module.Version, minor)
	if _, err := goTool("build", ldflags, "-o", dir, "k8s.io/kubernetes/cmd/"+apiServer, "k8s.io/kubernetes/cmd/"+controllerManager); err != nil {
		return err
	}
	// Kubernetes requires the etcd server that it is tested with.
	_, err = goTool("build", "-o", filepath.Join(dir, etcd), "go.etcd.io/etcd/server/v3")
	return err
}

func pinStaging(upstreamGoMod, version string) (string, error) {
	text, err := os.ReadFile(upstreamGoMod)
	if err != nil {
		return "", err
	}
	upstream, err := modfile.Parse(upstreamGoMod, text, nil)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	fmt.Fprintf(&out, "module build\ngo %s\nrequire k8s.io/kubernetes %s\n", upstream.Go.Version, version)
	for _, r := range upstream.Replace {
		if modfile.IsDirectoryPath(r.New.Path) {
			fmt.Fprintf(&out, "replace %[1]s => %[1]s v0%[2]s\n", r.Old.Path, strings.TrimPrefix(version, "v1"))
		}
	}
	return out.String(), nil
}
