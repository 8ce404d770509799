package release

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/mod/semver"
)

// usualPackages are tried in turn if none is named.
var usualPackages = []string{"./cmd/operator", "./cmd/manager", "./cmd", "."}

// fromModule returns the release folder for a go: reference.
// It builds in a module of its own, because go install refuses a module that has replace directives.
func (s source) fromModule(ctx context.Context) (string, error) {
	version, err := s.exactVersion(ctx)
	if err != nil {
		return "", err
	}
	return s.cached(ctx, version, func(dir, scratch string) error {
		module, err := s.newModule(ctx, scratch, version)
		if err != nil {
			return err
		}
		tree, err := module.run("go", "list", "-f", "{{.Module.Dir}}", s.location)
		if err != nil {
			return err
		}
		if err := s.copyManifests(tree, dir); err != nil {
			return err
		}
		return s.build(module, s.location, dir)
	})
}

// exactVersion resolves a version that can move, such as latest or a branch.
func (s source) exactVersion(ctx context.Context) (string, error) {
	if semver.Canonical(s.version) == s.version {
		return s.version, nil
	}
	scratch, err := os.MkdirTemp("", "rolldrill-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	module, err := s.newModule(ctx, scratch, s.version)
	if err != nil {
		return "", err
	}
	return module.run("go", "list", "-f", "{{.Module.Version}}", s.location)
}

// newModule creates a module in dir that requires the source's package, and returns a runner for that folder.
func (s source) newModule(ctx context.Context, dir, version string) (commandRunner, error) {
	s.progress(fmt.Sprintf("fetching %s@%s", s.location, version))
	module := commandRunner{ctx: ctx, dir: dir, env: []string{"GOWORK=off"}}
	if _, err := module.run("go", "mod", "init", "release"); err != nil {
		return commandRunner{}, err
	}
	if _, err := module.run("go", "get", s.location+"@"+version); err != nil {
		return commandRunner{}, err
	}
	return module, nil
}

// mainPackage returns the operator's package in a source tree.
func (s source) mainPackage(tree commandRunner) (string, error) {
	if pkg := s.options.Get("package"); pkg != "" {
		return "./" + filepath.Clean(pkg), nil
	}
	for _, pkg := range usualPackages {
		name, _ := tree.run("go", "list", "-e", "-f", "{{.Name}}", pkg)
		if name == "main" {
			return pkg, nil
		}
	}
	return "", fmt.Errorf("none of %s is a main package; name one, as in ?package=./cmd/x", strings.Join(usualPackages, ", "))
}

// build compiles a package of a module to dir/operator.
func (s source) build(module commandRunner, pkg, dir string) error {
	s.progress(fmt.Sprintf("building %s@%s, which may take minutes", s.location, s.version))
	name, err := module.run("go", "list", "-f", "{{.Name}}", pkg)
	if err != nil || name != "main" {
		return errors.Join(fmt.Errorf("%s is not a main package", pkg), err)
	}
	ldflags := strings.Join(s.options["ldflags"], " ")
	_, err = module.run("go", "build", "-trimpath", "-buildvcs=false", "-ldflags", ldflags, "-o", filepath.Join(dir, "operator"), pkg)
	return err
}
