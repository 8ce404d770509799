package batch

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// traceFile is the name of the trace in a run's folder.
const traceFile = "trace.jsonl"

// Judge judges a run that was played earlier. The path is that of its trace, or of its folder.
func Judge(path string) (result.Run, error) {
	info, err := os.Stat(path)
	if err == nil && info.IsDir() {
		path = filepath.Join(path, traceFile)
	}
	recorded, err := readTrace(path)
	if err != nil {
		return result.Run{}, err
	}
	run := harness.Check(recorded)
	run.Trace = path
	return run, nil
}

func readTrace(path string) (*trace.Trace, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	recorded, err := harness.ReadTrace(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return recorded, nil
}
