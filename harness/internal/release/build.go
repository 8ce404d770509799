package release

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/rolldrill/rolldrill/clusters/cache"
)

var (
	wholeCommit = regexp.MustCompile(`^[0-9a-f]{40}([0-9a-f]{24})?$`)
	// usualPackages are tried in turn if none is named.
	usualPackages = []string{"./cmd/operator", "./cmd/manager", "./cmd", "."}
)

// A workshop runs tools in one folder.
type workshop struct {
	ctx context.Context
	dir string
	env []string
}

func (w workshop) run(tool string, args ...string) (string, error) {
	cmd := exec.CommandContext(w.ctx, tool, args...)
	// A git hook that runs the tests has these point at its own repository.
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "GIT_DIR=") || strings.HasPrefix(v, "GIT_WORK_TREE=") || strings.HasPrefix(v, "GIT_INDEX_FILE=")
	})
	cmd.Dir, cmd.Env = w.dir, slices.Concat(inherited, []string{"CGO_ENABLED=0", "GOFLAGS=", "GOOS=", "GOARCH=", "GIT_TERMINAL_PROMPT=0"}, w.env)
	out, err := cache.Output(cmd)
	return strings.TrimSpace(string(out)), err
}

func (s source) build(w workshop, pkg, dir string) error {
	s.progress(fmt.Sprintf("building %s@%s, which may take minutes", s.what, s.version))
	if name, err := w.run("go", "list", "-f", "{{.Name}}", pkg); err != nil || name != "main" {
		return errors.Join(fmt.Errorf("%s is not a main package", pkg), err)
	}
	_, err := w.run("go", "build", "-trimpath", "-buildvcs=false", "-ldflags", strings.Join(s.options["ldflags"], " "), "-o", filepath.Join(dir, "operator"), pkg)
	return err
}

// fromModule builds in a module of its own: go install refuses a module that has replace directives.
func (s source) fromModule(ctx context.Context) (string, error) {
	require := func(dir, version string) (workshop, error) {
		s.progress(fmt.Sprintf("fetching %s@%s", s.what, version))
		w := workshop{ctx, dir, []string{"GOWORK=off"}}
		_, err := w.run("go", "mod", "init", "release")
		if err == nil {
			_, err = w.run("go", "get", s.what+"@"+version)
		}
		return w, err
	}
	exact := s.version
	if semver.Canonical(exact) != exact {
		scratch, err := os.MkdirTemp("", "rolldrill-")
		if err != nil {
			return "", err
		}
		defer os.RemoveAll(scratch)
		w, err := require(scratch, exact)
		if err == nil {
			exact, err = w.run("go", "list", "-f", "{{.Module.Version}}", s.what)
		}
		if err != nil {
			return "", err
		}
	}
	return s.cached(ctx, exact, func(dir, scratch string) error {
		w, err := require(scratch, exact)
		if err != nil {
			return err
		}
		tree, err := w.run("go", "list", "-f", "{{.Module.Dir}}", s.what)
		if err == nil {
			err = s.copyManifests(tree, dir)
		}
		if err != nil {
			return err
		}
		return s.build(w, s.what, dir)
	})
}

// fromGit only reads a checkout: the files of a commit are written out through an index of its own.
func (s source) fromGit(ctx context.Context) (string, error) {
	local := !isRemote(s.what)
	repo, commit := workshop{ctx: ctx, dir: s.what}, s.version
	var err error
	if local {
		if s.what, err = filepath.Abs(s.what); err == nil {
			commit, err = repo.resolve(s.version)
		}
	} else if !wholeCommit.MatchString(commit) {
		commit, err = workshop{ctx: ctx}.resolveRemote(s.what, s.version)
	}
	if err != nil {
		return "", err
	}
	return s.cached(ctx, commit, func(dir, scratch string) error {
		if !local {
			s.progress("fetching " + s.what)
			repo.dir = scratch
			if commit, err = repo.fetch(s.what, commit); err != nil {
				return err
			}
		}
		gitDir, err := repo.run("git", "rev-parse", "--absolute-git-dir")
		tree := workshop{ctx: ctx, dir: filepath.Join(scratch, "tree")}
		if err := errors.Join(err, os.Mkdir(tree.dir, 0o755)); err != nil {
			return err
		}
		export := workshop{ctx, tree.dir, []string{"GIT_DIR=" + gitDir, "GIT_WORK_TREE=" + tree.dir, "GIT_INDEX_FILE=" + filepath.Join(scratch, "index")}}
		if _, err := export.run("git", "-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false", "-c", "core.hooksPath="+os.DevNull, "read-tree", "--reset", "-u", commit); err != nil {
			return err
		}
		if err := s.copyManifests(tree.dir, dir); err != nil {
			return err
		}
		pkg, err := s.mainPackage(tree)
		if err != nil {
			return err
		}
		return s.build(tree, pkg, dir)
	})
}

// isRemote knows URLs, and ssh's user@host:path.
func isRemote(repo string) bool {
	before, _, found := strings.Cut(repo, ":")
	return found && !strings.Contains(before, "/")
}

func (w workshop) resolve(rev string) (string, error) {
	if _, err := w.run("git", "rev-parse", "--git-dir"); err != nil {
		return "", fmt.Errorf("%s is no git repository: %w", w.dir, err)
	}
	commit, err := w.run("git", "rev-parse", "--verify", "--quiet", rev+"^{commit}")
	if err != nil {
		return "", fmt.Errorf("the repository has no revision %q", rev)
	}
	return commit, nil
}

// resolveRemote leaves an abbreviated commit as it is: only a clone could tell more.
func (w workshop) resolveRemote(repo, rev string) (string, error) {
	refs, err := w.run("git", "ls-remote", repo, rev)
	if err != nil {
		return "", err
	}
	for _, prefix := range []string{"", "refs/", "refs/tags/", "refs/heads/"} {
		for line := range strings.Lines(refs) {
			if commit, name, _ := strings.Cut(strings.TrimSpace(line), "\t"); name == prefix+rev {
				return commit, nil
			}
		}
	}
	if len(rev) < 7 || strings.Trim(rev, "0123456789abcdef") != "" {
		return "", fmt.Errorf("the repository has no revision %q", rev)
	}
	return rev, nil
}

func (w workshop) fetch(repo, commit string) (string, error) {
	if _, err := w.run("git", "init", "--quiet", "--bare", "."); err != nil {
		return "", err
	}
	if _, err := w.run("git", "fetch", "--quiet", "--depth=1", repo, commit); err != nil {
		if _, err := w.run("git", "fetch", "--quiet", "--tags", repo, "+refs/heads/*:refs/heads/*"); err != nil {
			return "", err
		}
	}
	return w.resolve(commit)
}

func (s source) mainPackage(tree workshop) (string, error) {
	if pkg := s.options.Get("package"); pkg != "" {
		return "./" + filepath.Clean(pkg), nil
	}
	for _, pkg := range usualPackages {
		if name, _ := tree.run("go", "list", "-e", "-f", "{{.Name}}", pkg); name == "main" {
			return pkg, nil
		}
	}
	return "", fmt.Errorf("none of %s is a main package; name one, as in ?package=./cmd/x", strings.Join(usualPackages, ", "))
}
