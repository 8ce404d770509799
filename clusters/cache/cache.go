// Package cache keeps what is slow to fetch or build. Any number of processes may share it.
package cache

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// inventoryFile lists an entry's sizes, so that a damaged entry is made again.
const inventoryFile = ".inventory"

// Get returns the folder of the entry with this name, first making it if it is absent or damaged.
// An entry appears whole or not at all. fill may use scratch, which is on the same file system as dir.
func Get(ctx context.Context, name string, progress func(string), fill func(dir, scratch string) error) (string, error) {
	root, err := root()
	if err != nil {
		return "", fmt.Errorf("no cache folder (set ROLLDRILL_CACHE): %w", err)
	}
	dir := filepath.Join(root, name)
	if intact(dir) {
		return dir, nil
	}
	lock := flock.New(dir + ".lock")
	defer lock.Close()
	held, _ := lock.TryLock()
	if !held {
		progress("waiting for another process that is making " + name)
		if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
			return "", fmt.Errorf("locking %s: %w", lock.Path(), err)
		}
	}
	if intact(dir) {
		return dir, nil
	}

	partial := dir + ".partial"
	staged, scratch := filepath.Join(partial, "staged"), filepath.Join(partial, "scratch")
	defer os.RemoveAll(partial)
	// A process that was killed may have left its work behind.
	if err := os.RemoveAll(partial); err != nil {
		return "", err
	}
	if err := os.MkdirAll(staged, 0o755); err != nil {
		return "", err
	}
	if err := os.Mkdir(scratch, 0o755); err != nil {
		return "", err
	}
	if err := fill(staged, scratch); err != nil {
		return "", err
	}
	sizes, err := inventory(staged)
	if err != nil {
		return "", err
	}
	if err := os.WriteFile(filepath.Join(staged, inventoryFile), []byte(sizes), 0o644); err != nil {
		return "", err
	}
	if err := os.RemoveAll(dir); err != nil {
		return "", err
	}
	progress("cached in " + dir)
	return dir, os.Rename(staged, dir)
}

func root() (string, error) {
	dir := os.Getenv("ROLLDRILL_CACHE")
	if dir == "" {
		base, err := os.UserCacheDir()
		if err != nil {
			return "", err
		}
		dir = filepath.Join(base, "rolldrill")
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	return filepath.Abs(dir)
}

func intact(dir string) bool {
	want, err := os.ReadFile(filepath.Join(dir, inventoryFile))
	if err != nil {
		return false
	}
	got, err := inventory(dir)
	return err == nil && got == string(want)
}

func inventory(dir string) (string, error) {
	var sizes strings.Builder
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || name == inventoryFile {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		executable := info.Mode()&0o100 != 0
		fmt.Fprintln(&sizes, name, info.Size(), executable)
		return nil
	})
	return sizes.String(), err
}

// Output runs a tool that fills an entry, and returns its standard output. A failure quotes the command and the end of its output.
func Output(cmd *exec.Cmd) ([]byte, error) {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	cmd.WaitDelay = time.Second
	out, err := cmd.Output()
	if err != nil {
		output := strings.TrimSpace(string(out) + stderr.String())
		return nil, fmt.Errorf("%s: %w\n%s", cmd, err, output[max(0, len(output)-1000):])
	}
	return out, nil
}
