package binaries

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/rolldrill/rolldrill/clusters/cache"
)

func fromConda(ctx context.Context, version, dir, scratch string) error {
	for _, client := range []string{"micromamba", "mamba", "conda"} {
		if _, err := exec.LookPath(client); err != nil {
			continue
		}
		prefix := filepath.Join(scratch, "env")
		cmd := exec.CommandContext(ctx, client, "create", "--yes", "--quiet", "--prefix", prefix,
			"--override-channels", "--channel", "conda-forge", "kubernetes-server="+version, etcd)
		// A private package cache keeps the client from locking or filling the user's own.
		cmd.Env = append(os.Environ(), "CONDA_PKGS_DIRS="+filepath.Join(scratch, "pkgs"))
		if _, err := cache.Output(cmd); err != nil {
			return err
		}
		for _, name := range programs {
			file, err := filepath.EvalSymlinks(filepath.Join(prefix, "bin", name))
			if err != nil {
				return err
			}
			if err := os.Rename(file, filepath.Join(dir, name)); err != nil {
				return err
			}
		}
		return nil
	}
	return errors.New("none of micromamba, mamba and conda is on PATH")
}
