package batch

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/cmd/rolldrill/internal/batch/shard"
	"github.com/rolldrill/rolldrill/harness/remedy"
	"github.com/rolldrill/rolldrill/reports"
)

// cellPattern matches the names of the folders of a matrix's cells, which end in a hash.
var cellPattern = "*-" + strings.Repeat("[0-9a-f]", 6)

// outdatedFile lies in the folder of a matrix from the start of a command until that has sorted out the cells of earlier ones.
const outdatedFile = "outdated"

// Earlier is what earlier commands have left in an output folder, which need not exist.
// Their traces and logs stay, and so does every file that rolldrill did not write.
type Earlier struct {
	Out string
	// Inputs are the paths that the present command may read. None of them is removed.
	Inputs []string
}

// WithdrawReports removes the reports, and those of the cells of a matrix.
func (e Earlier) WithdrawReports() error {
	errs := []error{reports.Withdraw(e.Out, e.Inputs...)}
	for _, file := range e.find(cellPattern + "/result.json") {
		if isOfOneCell(file) {
			errs = append(errs, reports.Withdraw(filepath.Dir(file), e.Inputs...))
		}
	}
	return errors.Join(errs...)
}

// isOfOneCell tells the result in a cell's folder from that of a command whose --out only has a similar name.
func isOfOneCell(file string) bool {
	text, err := os.ReadFile(file)
	if err != nil {
		return false
	}
	var report reports.Report
	err = json.Unmarshal(text, &report)
	return err == nil && len(report.Runs) == 1 && report.Runs[0].Cell != nil && report.Runs[0].Cell.Dir == ""
}

// WithdrawPreflight removes the record by which a merge would trust an earlier trace, and the remedies that were offered.
func (e Earlier) WithdrawPreflight() error {
	err := shard.Withdraw(e.Out)
	if slices.ContainsFunc(e.Inputs, e.isRemedy) {
		return err
	}
	return errors.Join(err, remedy.Withdraw(e.Out))
}

// isRemedy reports whether a path leads into one of the folders that remedies are written to.
func (e Earlier) isRemedy(path string) bool {
	path = resolve(path)
	return path != "" && slices.ContainsFunc([]string{"fix", "plan", "trials"}, func(name string) bool {
		relative, err := filepath.Rel(resolve(filepath.Join(e.Out, name)), path)
		return err == nil && filepath.IsLocal(relative)
	})
}

// resolve returns the absolute path of a file, with no links in it, or "" if there is no such file.
func resolve(path string) string {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return ""
	}
	resolved, err := filepath.EvalSymlinks(absolute)
	if err != nil {
		return ""
	}
	return resolved
}

// WithdrawCells keeps a merge from taking the cells for this command's, until PlayMatrix has found which of them still hold.
func (e Earlier) WithdrawCells() error {
	if e.find(cellPattern+"/"+traceFile) == nil {
		return nil
	}
	const text = "The last matrix with this --out ended before it began to play. A merge takes none of the cells that are here.\n"
	return os.WriteFile(filepath.Join(e.Out, outdatedFile), []byte(text), 0o644)
}

func (e Earlier) find(pattern string) []string {
	// The patterns are well formed.
	matches, _ := fs.Glob(os.DirFS(e.Out), pattern)
	for i, match := range matches {
		matches[i] = filepath.Join(e.Out, match)
	}
	return matches
}

// dropChangedCells removes each cell of the shard whose inputs are no longer the same. It comes before any is played,
// so that a matrix that is killed leaves no earlier trace for a merge to take.
func (b *Batch) dropChangedCells(m *Matrix) error {
	for _, c := range m.cells {
		dir := filepath.Join(b.Out, c.Dir)
		if hasSameInputs(c, dir) {
			continue
		}
		if err := os.RemoveAll(dir); err != nil {
			return err
		}
	}
	err := os.Remove(filepath.Join(b.Out, outdatedFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func isOutdated(shardDir string) bool {
	_, err := os.Stat(filepath.Join(shardDir, outdatedFile))
	return err == nil
}
