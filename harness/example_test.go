//go:build exhaustive

package harness_test

import (
	"context"
	"fmt"

	"github.com/rolldrill/rolldrill/harness"
)

func ExampleRun() {
	run, err := harness.Run(context.Background(), harness.Scenario{
		Profile:    "starrocks",
		Releases:   map[string]string{"old": "builtin:starrocks@1", "new": "builtin:starrocks@2+new-prestop"},
		Setup:      []harness.Step{{Operator: "old"}, {Apply: "testdata/cluster.yaml"}},
		Steps:      []harness.Step{{Operator: "new"}},
		Invariants: []harness.Invariant{{Name: "no-restart"}},
	}, harness.Options{})
	if err != nil {
		panic(err)
	}
	fmt.Println(run.Verdict, run.Restarts[0].Pod, run.Restarts[0].Causes)
	// Output: fail sr-be-2 [spec.containers[be].lifecycle.preStop.exec.command]
}
