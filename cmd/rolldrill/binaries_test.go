//go:build live || exhaustive

package main

import (
	"testing"

	"github.com/rolldrill/rolldrill/clusters/binaries"
)

// findBinaries provisions the control plane for the scripts, which have no home folder to cache it in.
func findBinaries(t *testing.T) string {
	t.Helper()
	dir, err := binaries.Request{}.Find(t.Context(), func(line string) { t.Log(line) })
	if err != nil {
		t.Fatal(err)
	}
	return dir
}
