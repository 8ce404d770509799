//go:build live

package harness_test

import (
	"testing"

	"github.com/rolldrill/rolldrill/harness"
)

func TestUpgrade(t *testing.T) {
	harness.Test(t, harness.Scenario{
		Profile:    "starrocks",
		Releases:   map[string]string{"old": "builtin:starrocks@1", "new": "builtin:starrocks@2"},
		Setup:      []harness.Step{{Operator: "old"}, {Apply: "testdata/cluster.yaml"}},
		Steps:      []harness.Step{{Operator: "new"}},
		Invariants: []harness.Invariant{{Name: "no-restart"}, {Name: "quorum"}},
	})
}
