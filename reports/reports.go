// Package reports writes the results of runs for people and programs.
package reports

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/rolldrill/rolldrill/harness/result"
)

// Write writes result.json into dir, which must exist. A reader never sees half a file.
func Write(dir string, runs []result.Run) error {
	text, err := json.MarshalIndent(struct {
		Runs []result.Run `json:"runs"`
	}{append([]result.Run{}, runs...)}, "", "  ")
	if err != nil {
		return err
	}
	file := filepath.Join(dir, "result.json")
	if err := os.WriteFile(file+".partial", append(text, '\n'), 0o644); err != nil {
		return err
	}
	return os.Rename(file+".partial", file)
}

// Print writes one run for a terminal or a log.
func Print(w io.Writer, run result.Run) {
	fmt.Fprintf(w, "=== %q: %s, %d restarts\n%s\n", run.Scenario, run.Verdict, len(run.Restarts), run)
}

// Summarize writes how many runs had each verdict.
func Summarize(w io.Writer, runs []result.Run) {
	count := map[result.Verdict]int{}
	for _, run := range runs {
		count[run.Verdict]++
	}
	fmt.Fprintf(w, "%d runs: %d pass, %d fail, %d inconclusive\n", len(runs), count[result.Pass], count[result.Fail], count[result.Inconclusive])
}
