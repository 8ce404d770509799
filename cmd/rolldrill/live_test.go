//go:build live

package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/rolldrill/rolldrill/clusters/binaries"
)

// TestLiveScripts plays the stored formats and one plain run. Together they boot four control planes.
// Further scripts that boot one belong to TestExhaustiveScripts.
func TestLiveScripts(t *testing.T) {
	dir := findBinaries(t)
	params := scriptParams("live", map[string]string{"ROLLDRILL_BINARIES": dir})
	// The condition [kubernetes:1.34] holds if the binaries are of that version.
	params.Condition = func(name string) (bool, error) {
		version, ok := strings.CutPrefix(name, "kubernetes:")
		if !ok {
			return false, fmt.Errorf("unknown condition %q", name)
		}
		mismatch := binaries.Request{Dir: dir, Version: version}.Validate()
		return mismatch == nil, nil
	}
	testscript.Run(t, params)
}
