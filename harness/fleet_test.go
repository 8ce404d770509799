package harness_test

import (
	"context"
	"encoding/base64"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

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
	g.Expect(second, err).To(violatesQuorum)
	// The dump was taken after the upgrade, so the old operator undid it.
	g.Expect(second.Notes).To(ContainElement(ContainSubstring("changed 1 of the 3 imported objects")))
	for _, folder := range []string{"first", "shared", "second"} {
		expectNothingPlanted(t, filepath.Join(dir, folder))
	}
}

var violatesQuorum = And(Violate("quorum"), Violate("no-restart"), Uphold("converges"), Restart("sr-fe-0", "sr-fe-1", "sr-fe-2"))

func TestPreflightDescribesTenantsAndStagesThem(t *testing.T) {
	t.Parallel()
	g, plan := NewWithT(t), t.TempDir()+"/plan.yaml"
	s, err := harness.Fleet{Paths: []string{"../scenarios/library/manifests/hdfs.yaml"}, From: "builtin:hdfs@1", To: "builtin:hdfs@2"}.Scenario(t.Context())
	g.Expect(s.Profile, err).To(Equal("hdfs"))
	run, err := harness.Run(t.Context(), s.Preflight(map[string]time.Duration{"": time.Minute, "datanode": 2 * time.Minute}), harness.Options{})
	g.Expect(run, err).To(And(Violate("no-restart"), Uphold("stable-rendering"), HaveField("Restarts", HaveLen(15))))
	g.Expect(run.Tenants[0]).To(And(
		HaveField("Cluster", "a"), HaveField("RollsWith", ConsistOf("default/b")), HaveField("Overlaps", HaveLen(3)), HaveField("WindowSeconds", 240),
		HaveField("Components", ContainElement(And(
			HaveField("Name", "journalnode"), HaveField("Recreated", 3), HaveField("Rollback", 3), HaveField("Peak()", "1 of 3, quorum holds"))))))

	staged, possible := s.Staged(run)
	g.Expect(possible).To(BeTrue())
	g.Expect(staged.Save(plan)).To(Succeed())
	staged, err = harness.Load(plan)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(harness.Run(t.Context(), staged, harness.Options{})).To(And(Pass(), HaveField("Restarts", HaveLen(15))))
}

func TestPreflightTellsUnstableRenderingApart(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	s, err := harness.Fleet{Paths: []string{"testdata/cluster.yaml"}, From: "builtin:starrocks@1+shuffles-env", To: "builtin:starrocks@2"}.Scenario(t.Context())
	g.Expect(err).NotTo(HaveOccurred())
	run, err := harness.Run(t.Context(), s.Preflight(nil), harness.Options{})
	g.Expect(run, err).To(Violate("stable-rendering"))
	g.Expect(run.String()).To(ContainSubstring("default/sr fe restarts whenever the operator does: spec.containers[fe].env reordered"))
}

func TestAmbiguousFleets(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	resource := func(metadata, image string) string {
		return "{apiVersion: starrocks.com/v1, kind: StarRocksCluster, metadata: {" + metadata + "}, spec: {starRocksFeSpec: {image: " + image + "}}}\n"
	}
	for want, text := range map[string]string{
		"x.yaml:3: StarRocksCluster ns/a differs from the one at": resource("name: a, namespace: ns", "x") + "---\n" + resource("name: a, namespace: ns", "z"),
		"there is no custom resource":                             "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}",
		"the resources fit hdfs and starrocks":                    resource("name: a", "x") + "---\n{apiVersion: hdfs.stackable.tech/v1alpha1, kind: HdfsCluster, metadata: {name: b}}",
	} {
		_, err := harness.Fleet{Paths: []string{write(t, dir+"/x.yaml", text)}}.Scenario(t.Context())
		if bad, ok := errors.AsType[*harness.InputError](err); !ok || !NewWithT(t).Expect(bad.Error()).To(ContainSubstring(want)) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	s, err := harness.Fleet{Paths: []string{write(t, dir+"/One.yaml", resource("name: a", "x")), write(t, dir+"/two.yaml", resource("name: a", "z"))}}.Scenario(t.Context())
	NewWithT(t).Expect(s.Notes(), err).To(ConsistOf(HaveSuffix("One.yaml went to the namespace one-1")))
}
