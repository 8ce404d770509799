package harness_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// write makes an executable file. Were another test to fork meanwhile, it would be "text file busy".
func write(t *testing.T, file, content string) string {
	t.Helper()
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(file, []byte(content), 0o755); err != nil {
		t.Fatal(err)
	}
	return file
}

func starrocks(next string, steps ...harness.Step) harness.Scenario {
	return harness.Scenario{
		Profile: "starrocks", Releases: map[string]string{"old": "builtin:starrocks@1", "new": next},
		Setup: []harness.Step{{Operator: "old"}, {Apply: "testdata/cluster.yaml"}}, Steps: steps,
		Invariants: []harness.Invariant{{Name: "no-restart"}, {Name: "quorum"}, {Name: "restart-once"}, {Name: "converges"}},
	}
}

func patch(spec string) harness.Step {
	return harness.Step{Patch: &harness.Patch{Object: "StarRocksCluster/default/sr", Merge: json.RawMessage(`{"spec":` + spec + `}`)}}
}

func saved(t *testing.T, run result.Run) *trace.Trace {
	t.Helper()
	file, err := os.Open(run.Trace)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	read, err := trace.Read(file)
	if err != nil {
		t.Fatal(err)
	}
	return read
}

func starRocksUpgrade(flaws string, invariants ...harness.Invariant) harness.Scenario {
	return harness.Scenario{
		Profile: "starrocks", Releases: map[string]string{"old": "builtin:starrocks@1", "new": "builtin:starrocks@2" + flaws},
		Setup: []harness.Step{{Operator: "old"}, {Apply: "testdata/cluster.yaml"}}, Steps: []harness.Step{{Operator: "new"}}, Invariants: invariants,
	}
}
