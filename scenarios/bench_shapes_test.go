//go:build real

package scenarios_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/reports"
)

// shapedTenant has eight pods. Its verbs take the tenant's number, and the memory that sets its shape.
const shapedTenant = `apiVersion: starrocks.com/v1
kind: StarRocksCluster
metadata: {name: sr-%04[1]d, namespace: tenant-%04[1]d}
spec:
  starRocksFeSpec: {image: "starrocks/fe-ubuntu:3.3.0", replicas: 3, configMapInfo: {configMapName: sr-%04[1]d-conf, resolveKey: fe.conf}}
  starRocksBeSpec: {image: "starrocks/be-ubuntu:3.3.0", replicas: 3, requests: {memory: %[2]dGi}}
  starRocksCnSpec: {image: "starrocks/cn-ubuntu:3.3.0", replicas: 2}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: sr-%04[1]d-conf, namespace: tenant-%04[1]d}
data: {fe.conf: "sys_log_level = INFO\n"}
---
`

// playShapes generates 1,000 tenants of 20 shapes, plays their preflight by shape, and writes the reports. Every pod restarts.
func playShapes(b *testing.B) {
	const tenants, shapes, pods = 1000, 20, 8
	var text strings.Builder
	for i := range tenants {
		fmt.Fprintf(&text, shapedTenant, i, 1+i%shapes)
	}
	dir := b.TempDir()
	file := filepath.Join(dir, "fleet.yaml")
	if err := os.WriteFile(file, []byte(text.String()), 0o644); err != nil {
		b.Fatal(err)
	}
	fleet := harness.Fleet{Paths: []string{file}, From: realRelease(b, "starrocks", "v1.10.2"), To: realRelease(b, "starrocks", "v1.11.0")}
	upgrade, err := fleet.Scenario(b.Context())
	if err != nil {
		b.Fatal(err)
	}
	options := harness.Options{Dir: dir}
	part, err := upgrade.Preflight(nil).Divide(b.Context(), harness.Division{Shard: 1, Shards: 1, ByShape: true}, options)
	if err != nil {
		b.Fatal(err)
	}
	run, err := harness.Run(b.Context(), *part.Scenario, options)
	if err != nil || run.Doubts != nil || len(run.Restarts) != shapes*pods {
		b.Fatal(err, run)
	}
	headline := fmt.Sprintf("would restart %d pods, in %d clusters", tenants*pods, tenants)
	if len(run.Coverage.Shapes) != shapes || run.Coverage.Restarts != tenants*pods || !strings.Contains(run.Headline, headline) {
		b.Fatal(run)
	}
	if err := reports.New([]result.Run{run}).Write(dir); err != nil {
		b.Fatal(err)
	}
}

func BenchmarkShapes(b *testing.B) {
	for b.Loop() {
		playShapes(b)
	}
}
