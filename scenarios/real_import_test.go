//go:build real

package scenarios_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/rolldrill/rolldrill/harness"
)

// TestRealImport plays each fleet as it is, and as the folder that import makes of it. It does so for the resources alone,
// and for a dump that also has what the old operator made of them.
func TestRealImport(t *testing.T) {
	both, alone := []string{"resources", "dump"}, []string{"resources"}
	for _, c := range []struct {
		product, from, to, file string
		forms                   []string
	}{
		{"starrocks", "v1.10.2", "v1.11.0", "testdata/planted.yaml", both},
		{"starrocks", "v1.10.2", "v1.11.0", "testdata/rich.yaml", both},
		{"starrocks", "v1.11.3", "v1.11.4", "testdata/planted.yaml", both},
		{"rabbitmq", "v2.21.1", "v2.22.0", "testdata/real/rabbitmq.yaml", both},
		{"doris", "25.3.0", "25.3.0", "testdata/doris-cluster.yaml", both},
		// A dump of either of these is inconclusive even before it is imported. See docs/preflight.md.
		{"cnpg", "v1.25.1", "v1.26.0", "testdata/real/cnpg.yaml", alone},
		{"matrixone", "ce46628", "3de66ab", "library/manifests/matrixone-fileservice.yaml", alone},
	} {
		for _, form := range c.forms {
			t.Run(fmt.Sprint(c.product, " ", c.to, " ", filepath.Base(c.file), " ", form), func(t *testing.T) {
				t.Parallel()
				fleet := harness.Fleet{Paths: []string{c.file}, From: realRelease(t, c.product, c.from), To: realRelease(t, c.product, c.to)}
				if form == "dump" {
					fleet.Paths = []string{dumpOf(t, fleet)}
				}
				compareWithImport(t, fleet)
			})
		}
	}
}
