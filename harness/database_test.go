//go:build exhaustive

package harness_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness"
	. "github.com/rolldrill/rolldrill/harness/matchers"
)

// The script reaches the FE by a pod's name and by the Service's, on the ports of fe.conf.
const hooked = `
apiVersion: v1
kind: ConfigMap
metadata: {name: conf}
data:
  fe.conf: "query_port = 19030\nhttp_port=18030\ndisable_colocate_balance = true"
  hooks.sh: |
    sql() { if command -v mariadb; then mariadb --no-defaults -h "$SR_FE_HOST" -P "$SR_FE_PORT" -u "$SR_FE_USER" -e "$1"; fi; }
    pre_upgrade() {
      exec 3<>/dev/tcp/sr-fe-0.sr-fe-search.default/18030
      printf 'GET /api/health HTTP/1.0\r\n\r\n' >&3
      grep '"online_backend_num":1' <&3
      sql 'SELECT 41'
    }
    post_upgrade() { sql 'SELECT 42'; }
---
apiVersion: starrocks.com/v1
kind: StarRocksCluster
metadata: {name: sr}
spec:
  starRocksFeSpec:
    image: fe:3.3.9
    configMapInfo: {configMapName: conf, resolveKey: fe.conf}
    feEnvVars: [{name: MYSQL_PWD, value: first-secret}]
  starRocksBeSpec: {image: "be:3.3.9", upgradeHooks: {custom: {configMapName: conf}}}
`

func TestTheStandInFollowsTheProcedure(t *testing.T) {
	t.Parallel()
	g, dir := NewWithT(t), t.TempDir()
	s := starrocks("builtin:starrocks@2", patch(`{"starRocksBeSpec":{"image":"be:3.2.10"}}`),
		harness.Step{SQL: &harness.SQL{Statement: "SET PASSWORD = PASSWORD('second-secret')"}})
	s.Setup[1].Apply = write(t, filepath.Join(dir, "cluster.yaml"), hooked)
	s.Invariants = []harness.Invariant{{Name: "hooks"}, {Name: "settings-restored"}, {Name: "spec-untouched"}, {Name: "converges"}, {Name: "version-path"}}
	run, err := harness.Run(t.Context(), s, harness.Options{Dir: dir})
	g.Expect(run, err).To(And(Uphold("hooks"), Uphold("settings-restored"), Uphold("spec-untouched"), Uphold("converges"), Violate("version-path")), run.String)
	g.Expect(os.ReadFile(run.Trace)).NotTo(ContainSubstring("-secret"))

	var phases, statements []string
	for _, e := range saved(t, run).Events {
		var status struct {
			StarRocksBeStatus struct{ UpgradeState struct{ Phase string } }
		}
		if e.Object != nil && json.Unmarshal(e.Object.Status, &status) == nil {
			phases = append(phases, status.StarRocksBeStatus.UpgradeState.Phase)
		} else if e.SQL != nil && e.SQL.Code == 0 {
			statements = append(statements, e.SQL.Text)
		}
	}
	g.Expect(slices.Compact(phases)).To(Equal([]string{"", "Detected", "Preparing", "Ready", "InProgress", "Completed"}))
	if _, err := exec.LookPath("mariadb"); err == nil {
		g.Expect(statements).To(ContainElements("SELECT 41", "SELECT 42"))
	}
}

func TestSQLIsNotWitnessedWithoutTheSandbox(t *testing.T) {
	t.Parallel()
	s := starrocks("builtin:starrocks@2", patch(`{"starRocksBeSpec":{"image":"be:3.4.0"}}`))
	s.Invariants = []harness.Invariant{{Name: "hooks"}, {Name: "converges"}}
	run, err := harness.Run(t.Context(), s, harness.Options{NoSandbox: true})
	NewWithT(t).Expect(run, err).To(And(Uphold("converges"), BeInconclusive()))
}
