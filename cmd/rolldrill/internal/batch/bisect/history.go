package bisect

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/clusters/cache"
)

// Ref is a release reference of the form git:REPO@REV[?OPTIONS].
type Ref struct{ repo, revision, options string }

// ParseRef takes a reference apart. The harness checks the parts when it loads the release.
func ParseRef(text string) (Ref, error) {
	rest, isGit := strings.CutPrefix(text, "git:")
	rest, options, _ := strings.Cut(rest, "?")
	at := strings.LastIndex(rest, "@")
	if !isGit || at < 0 {
		return Ref{}, errors.New("want git:REPO@REV")
	}
	return Ref{repo: rest[:at], revision: rest[at+1:], options: options}, nil
}

// At returns the reference to another revision of the repository, with the same options.
func (r Ref) At(revision string) string {
	return strings.TrimSuffix("git:"+r.repo+"@"+revision+"?"+r.options, "?")
}

// Commit is one commit of a repository. Hash and Parents are in full.
type Commit struct {
	Hash, Subject string
	Parents       []string
}

// History is the part of a repository that is searched.
type History struct {
	// Good is the good end. If that is no ancestor of the bad end, the commit at which the two part follows it.
	Good []Commit
	// Suspects are the commits that the bad end has and the good end lacks, each before its parents. The bad end is the first.
	Suspects []Commit
}

// ReadHistory only reads a checkout. It clones any other repository into a temporary folder.
func ReadHistory(ctx context.Context, good, bad Ref) (History, error) {
	if !sameRepository(good.repo, bad.repo) {
		return History{}, fmt.Errorf("--good and --bad must be of one repository, not of %s and %s", good.repo, bad.repo)
	}
	repo := repository(bad.repo)
	if _, err := os.Stat(bad.repo); err != nil {
		clone, err := os.MkdirTemp("", "rolldrill-history-")
		if err != nil {
			return History{}, err
		}
		defer os.RemoveAll(clone)
		repo = repository(clone)
		if _, err := repo.git(ctx, "clone", "--quiet", "--mirror", "--filter=tree:0", "--", bad.repo, "."); err != nil {
			return History{}, err
		}
	}
	return repo.between(ctx, good.revision, bad.revision)
}

func sameRepository(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return a == b || (firstErr == nil && secondErr == nil && os.SameFile(first, second))
}

// A repository is the folder of one.
type repository string

func (r repository) between(ctx context.Context, good, bad string) (History, error) {
	goodEnd, err := r.log(ctx, good+"^{commit}", "--max-count=1")
	if err != nil {
		return History{}, err
	}
	suspects, err := r.log(ctx, goodEnd[0].Hash+".."+bad, "--topo-order")
	if err != nil {
		return History{}, err
	}
	if suspects == nil {
		return History{}, fmt.Errorf("%s has no commit that %s lacks; --good must be the earlier one", bad, good)
	}
	base, err := r.git(ctx, "merge-base", goodEnd[0].Hash, suspects[0].Hash)
	if err != nil {
		return History{}, fmt.Errorf("%s and %s have no commit in common; a shallow clone needs git fetch --unshallow", good, bad)
	}
	if base == goodEnd[0].Hash {
		return History{Good: goodEnd, Suspects: suspects}, nil
	}
	fork, err := r.log(ctx, base, "--max-count=1")
	return History{Good: append(goodEnd, fork...), Suspects: suspects}, err
}

func (r repository) log(ctx context.Context, revisions, option string) ([]Commit, error) {
	text, err := r.git(ctx, "rev-list", option, "--no-commit-header", "--format=%H %P%x00%s", "--end-of-options", revisions, "--")
	if err != nil {
		return nil, err
	}
	var commits []Commit
	for line := range strings.Lines(text) {
		hashList, subject, _ := strings.Cut(line, "\x00")
		hashes := strings.Fields(hashList)
		commits = append(commits, Commit{Hash: hashes[0], Subject: strings.TrimSpace(subject), Parents: hashes[1:]})
	}
	return commits, nil
}

func (r repository) git(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir = string(r)
	// Within a git hook, GIT_DIR names the hook's own repository.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "GIT_DIR=") })
	cmd.Env = append(cmd.Env, "GIT_TERMINAL_PROMPT=0")
	out, err := cache.Output(cmd)
	return strings.TrimSpace(string(out)), err
}
