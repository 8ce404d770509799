//go:build real

package scenarios_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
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

// BenchmarkShapes plays the preflight of 1,000 tenants of 20 shapes, by shape. Every pod restarts.
func BenchmarkShapes(b *testing.B) {
	const tenants, shapes, pods = 1000, 20, 8
	g, program, f := NewWithT(b), buildCommand(b), figures{}
	var text strings.Builder
	for i := range tenants {
		fmt.Fprintf(&text, shapedTenant, i, 1+i%shapes)
	}
	file, out := filepath.Join(b.TempDir(), "fleet.yaml"), outFolder(b)
	g.Expect(os.WriteFile(file, []byte(text.String()), 0o644)).To(Succeed())
	for b.Loop() {
		unit := baseline(b)
		spent := measure(b, exec.CommandContext(b.Context(), program, "preflight", "--by-shape", "-f", file, "--out", out,
			"--from", realRelease(b, "starrocks", "v1.10.2"), "--to", realRelease(b, "starrocks", "v1.11.0")), 1)
		run := onlyRun(b, out)
		g.Expect([]int{len(run.Restarts), len(run.Coverage.Shapes), run.Coverage.Restarts}).To(Equal([]int{shapes * pods, shapes, tenants * pods}))
		g.Expect(run.Headline).To(ContainSubstring("would restart %d pods, in %d clusters", tenants*pods, tenants))
		f.addTime(spent.seconds, unit)
	}
	f.report(b)
}
