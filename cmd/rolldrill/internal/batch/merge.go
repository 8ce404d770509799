package batch

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/reports"
)

// MergeMatrix plays nothing. It copies each cell from the last of the shards' folders that has its trace,
// and judges that trace again. A cell that no shard has is inconclusive.
func (b *Batch) MergeMatrix(m *Matrix, shardDirs []string) (reports.Report, error) {
	return b.reportCells(m, func(c cell) (result.Run, error) { return b.mergeCell(c, shardDirs) })
}

func (b *Batch) mergeCell(c cell, shardDirs []string) (result.Run, error) {
	source, found := findCell(c, shardDirs)
	if !found {
		return c.unplayed(errors.New("no shard has a trace of this cell")), nil
	}
	dir := filepath.Join(b.Out, c.Dir)
	if err := replaceDir(dir, source); err != nil {
		return c.unplayed(err), err
	}
	run, err := Judge(dir)
	if err != nil {
		return c.unplayed(err), nil
	}
	return run, nil
}

// findCell returns the cell's folder in the last shard that has a trace of it, and is not outdated.
func findCell(c cell, shardDirs []string) (dir string, found bool) {
	for _, shardDir := range slices.Backward(shardDirs) {
		dir := filepath.Join(shardDir, c.Dir)
		if _, err := os.Stat(filepath.Join(dir, traceFile)); err == nil && !isOutdated(shardDir) {
			return dir, true
		}
	}
	return "", false
}

// replaceDir makes target a copy of source. The two are the same folder when shards are merged into one of them.
func replaceDir(target, source string) error {
	sourceInfo, err := os.Stat(source)
	if err != nil {
		return err
	}
	targetInfo, err := os.Stat(target)
	if err == nil && os.SameFile(sourceInfo, targetInfo) {
		return nil
	}
	if err := os.RemoveAll(target); err != nil {
		return err
	}
	return os.CopyFS(target, os.DirFS(source))
}
