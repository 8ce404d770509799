package harness_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness"
)

// dumpedTenant has a Secret, a pod that is not ready, and the Secret of the namespace x among its variables.
const dumpedTenant = `
{apiVersion: starrocks.com/v1, kind: StarRocksCluster, metadata: {name: sr, namespace: NS},
 spec: {starRocksFeSpec: {image: "fe:3.3.0", secrets: [{name: login, mountPath: /l}], feEnvVars: [{name: MOTD, value: opensesamex}]}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: login, namespace: NS}, stringData: {key: opensesameNS}}
---
{apiVersion: v1, kind: Pod, status: {phase: Pending}, spec: {containers: [{name: c, image: i}]},
 metadata: {name: tool, namespace: NS, ownerReferences: [{apiVersion: starrocks.com/v1, kind: StarRocksCluster, name: sr, uid: u}]}}
---`

func preflightOf(t *testing.T, to string, namespaces ...string) harness.Scenario {
	t.Helper()
	var text string
	for _, namespace := range namespaces {
		text += strings.ReplaceAll(dumpedTenant, "NS", namespace)
	}
	file := filepath.Join(t.TempDir(), "fleet.yaml")
	write(t, file, text)
	s, err := harness.Fleet{Paths: []string{file}, From: "builtin:starrocks@1", To: to}.Scenario(t.Context())
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return s.Preflight(nil)
}

func divide(t *testing.T, s harness.Scenario, shard, shards int) harness.Part {
	t.Helper()
	part, err := s.Divide(t.Context(), harness.Division{Shard: shard, Shards: shards}, harness.Options{})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return part
}

func TestAShardHasItsOwnObjectsAndFaults(t *testing.T) {
	g, whole, dir := NewWithT(t), preflightOf(t, "builtin:starrocks@2", "x", "y"), t.TempDir()
	s := divide(t, whole, 2, 3).Scenario
	g.Expect(s.Steps).To(HaveExactElements(HaveField("Fault.Unready", "y/tool"), HaveField("Operator", "new")))
	g.Expect(whole.Steps).To(HaveLen(3))
	g.Expect(s.Save(filepath.Join(dir, "scenario.yaml"))).To(Succeed())
	objects, err := os.ReadFile(filepath.Join(dir, "objects.yaml"))
	g.Expect(string(objects), err).To(ContainSubstring("kind: Secret"))
	g.Expect(string(objects)).NotTo(Or(ContainSubstring("namespace: x"), ContainSubstring("opensesame")))

	g.Expect(divide(t, whole, 3, 3).Scenario).To(BeNil())
	g.Expect(s.Divide(t.Context(), harness.Division{Shard: 1, Shards: 2}, harness.Options{})).Error().To(MatchError(ContainSubstring("a whole fleet")))
	g.Expect(whole.Divide(t.Context(), harness.Division{Shards: 2}, harness.Options{})).Error().To(MatchError(ContainSubstring("count from 1")))
}

func TestTheDigestsOfAShardNameWhatDiffers(t *testing.T) {
	g, want := NewWithT(t), divide(t, preflightOf(t, "builtin:starrocks@2", "x", "y"), 1, 3).Digests
	differing := func(s harness.Scenario) (names []string) {
		for name, digest := range divide(t, s, 3, 3).Digests {
			if digest != want[name] {
				names = append(names, name)
			}
		}
		return names
	}
	g.Expect(differing(preflightOf(t, "builtin:starrocks@2", "y", "x"))).To(BeEmpty())
	g.Expect(differing(preflightOf(t, "builtin:starrocks@2", "x", "z"))).To(ConsistOf("fleet"))
	g.Expect(differing(preflightOf(t, "builtin:starrocks@2+new-prestop", "x", "y"))).To(ConsistOf("new release"))
}

func TestAFleetInAChartIsNotDivided(t *testing.T) {
	g := NewWithT(t)
	s, err := harness.Fleet{Profile: queueProfile, From: queueChart(t, "1.0.0", ""), To: queueChart(t, "1.1.0", "")}.Scenario(t.Context())
	g.Expect(err).NotTo(HaveOccurred())
	first, second := divide(t, s.Preflight(nil), 1, 2), divide(t, s.Preflight(nil), 2, 2)
	g.Expect(fmt.Sprint(first.Scenario.Notes())).To(ContainSubstring("a chart holds a cluster"))
	g.Expect(second).To(Equal(harness.Part{Digests: first.Digests}))
}
