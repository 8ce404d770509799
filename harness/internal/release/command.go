package release

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/clusters/cache"
)

// A commandRunner runs programs such as go, git and helm in one folder.
type commandRunner struct {
	ctx context.Context
	// dir is "" for the working directory.
	dir string
	env []string
}

// run returns the program's output, without the white space around it.
func (c commandRunner) run(program string, args ...string) (string, error) {
	cmd := exec.CommandContext(c.ctx, program, args...)
	// A git hook that runs the tests has these point at its own repository.
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "GIT_DIR=") || strings.HasPrefix(v, "GIT_WORK_TREE=") || strings.HasPrefix(v, "GIT_INDEX_FILE=")
	})
	cmd.Dir = c.dir
	cmd.Env = slices.Concat(inherited, []string{"CGO_ENABLED=0", "GOFLAGS=", "GOOS=", "GOARCH=", "GIT_TERMINAL_PROMPT=0"}, c.env)
	out, err := cache.Output(cmd)
	return strings.TrimSpace(string(out)), err
}
