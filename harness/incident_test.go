//go:build live

package harness_test

import (
	"context"
	"encoding/base64"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness"
	. "github.com/rolldrill/rolldrill/harness/matchers"
	"github.com/rolldrill/rolldrill/harness/result"
)

const customer = `
apiVersion: v1
kind: Secret
metadata: {name: login}
stringData: {user: root, password: planted-in-secret}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: conf}
data:
  fe.conf: "aws_s3_secret_key = planted-in-conf\nstorage_root_path = /data"
  core-site.xml: "<property><name>fs.s3a.secret.key</name>\n<value>planted-in-xml</value></property>"
  app.toml: "[s3]\nkey-secret = 'planted in toml'"
---
apiVersion: starrocks.com/v1
kind: StarRocksCluster
metadata: {name: sr}
spec:
  starRocksFeSpec:
    image: fe:3.3.0
    replicas: 3
    configMapInfo: {configMapName: conf, resolveKey: fe.conf}
    feEnvVars:
      - {name: MYSQL_PWD, valueFrom: {secretKeyRef: {name: login, key: password}}}
      - {name: LDAP_PASSWORD, value: planted-in-env}
      - {name: CATALOG, value: "mysql://app:planted-in-url@db/x"}
`

func expectNothingPlanted(t *testing.T, dir string) {
	t.Helper()
	files, _ := filepath.Glob(dir + "/*")
	g := NewWithT(t)
	g.Expect(files).NotTo(BeEmpty())
	for _, file := range files {
		g.Expect(os.ReadFile(file)).NotTo(Or(ContainSubstring("planted"), ContainSubstring(base64.StdEncoding.EncodeToString([]byte("plante")))), file)
	}
}

func TestAnIncidentSurvivesItsDump(t *testing.T) {
	t.Parallel()
	g, dir := NewWithT(t), t.TempDir()
	const flawed = "builtin:starrocks@2+new-prestop+ignores-health"
	original := starrocks(flawed, harness.Step{Fault: &harness.Fault{Unready: "default/sr-fe-0"}}, harness.Step{Operator: "new"})
	original.Setup[1].Apply = write(t, dir+"/customer.yaml", customer)

	var imported []harness.Scenario
	ctx, release := context.WithCancel(t.Context())
	defer release()
	first, err := harness.Run(ctx, original, harness.Options{Dir: dir + "/first", Keep: func(_ result.Run, kubeconfig string, databases map[string]string) {
		defer release()
		g.Expect(databases).To(HaveKeyWithValue("default/sr-fe-service", HavePrefix("127.0.0.1:")))
		fleets := []harness.Fleet{{Kubeconfig: kubeconfig, Context: "envtest"}}
		if _, err := exec.LookPath("kubectl"); err == nil {
			dump, err := exec.Command("kubectl", "--kubeconfig", kubeconfig, "--cache-dir", dir+"/kubectl", "get", "-A", "-o", "yaml", "--show-managed-fields",
				"starrocksclusters,all,configmaps,secrets,controllerrevisions,events").Output()
			g.Expect(err).NotTo(HaveOccurred())
			fleets = append(fleets, harness.Fleet{Paths: []string{write(t, dir+"/dump.yaml", string(dump))}})
		}
		for _, fleet := range fleets {
			fleet.From, fleet.To = "builtin:starrocks@1", flawed
			s, err := fleet.Scenario(t.Context())
			g.Expect(err).NotTo(HaveOccurred())
			imported = append(imported, s)
		}
	}})
	g.Expect(first, err).To(violatesQuorum)
	g.Expect(imported).To(HaveEach(HaveField("Steps", original.Steps)))

	g.Expect(imported[len(imported)-1].Save(dir + "/shared/scenario.yaml")).To(Succeed())
	g.Expect(os.ReadFile(dir + "/shared/objects.yaml")).To(And(ContainSubstring("kind: StatefulSet"), ContainSubstring("storage_root_path"), Not(ContainSubstring("kind: Pod"))))
	replay, err := harness.Load(dir + "/shared/scenario.yaml")
	g.Expect(err).NotTo(HaveOccurred())
	second, err := harness.Run(t.Context(), replay, harness.Options{Dir: dir + "/second"})
	g.Expect(second, err).To(And(Violate("quorum"), Violate("no-restart"), HaveField("Restarts", HaveLen(4))))
	// The dump was taken after the upgrade, so the old operator undid it.
	g.Expect(second.Doubts).To(ConsistOf(ContainSubstring("spec.template.spec.containers[fe].lifecycle.preStop.exec.command")))
	g.Expect(second.Notes).To(ContainElement(ContainSubstring("changed 1 of the 3 imported objects")))
	for _, folder := range []string{"first", "shared", "second"} {
		expectNothingPlanted(t, filepath.Join(dir, folder))
	}
}

// sr-fe-1 restarts twice. It leads while sr-fe-0 is down, so it exits when sr-fe-2 goes, and then it is rolled.
var violatesQuorum = And(Violate("quorum"), Violate("no-restart"), Uphold("converges"), Restart("sr-fe-0", "sr-fe-1", "sr-fe-1", "sr-fe-2"))
