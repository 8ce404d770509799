package dump_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/internal/dump"
	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/profile"
	"github.com/rolldrill/rolldrill/harness/trace"
)

func workloadDump(kind, status string) string {
	return fmt.Sprintf(`{apiVersion: example.com/v1, kind: DB, metadata: {name: db}}
---
apiVersion: apps/v1
kind: %s
metadata: {name: db, ownerReferences: [{kind: DB, name: db}]}
spec: {template: {spec: {containers: [{name: c, image: "db:2", env: [{name: A, value: new}]}]}}}
status: {%s}
`, kind, status)
}

func podDump(owner, labels, image, value string) string {
	return fmt.Sprintf(`---
apiVersion: v1
kind: Pod
metadata: {name: db-0, ownerReferences: [{%s}], labels: {%s}}
spec: {nodeName: node, containers: [{name: c, image: %q, env: [{name: A, value: %s}, {name: INJECTED, value: x}]}, {name: sidecar}]}
`, owner, labels, image, value)
}

func TestAHalfDoneRolloutSurvivesImport(t *testing.T) {
	const (
		set, ofSet     = "StatefulSet", "kind: StatefulSet, name: db"
		done           = "observedGeneration: 2, replicas: 3, updatedReplicas: 3, currentRevision: db-b, updateRevision: db-b"
		older, current = "controller-revision-hash: db-a", "controller-revision-hash: db-b"
		inImage        = "pod db-0 differed in spec.template.spec.containers[c].image"
		inValue        = "pod db-0 differed in spec.template.spec.containers[c].env[A].value"
	)
	for name, c := range map[string]struct{ text, want string }{
		"done":                    {workloadDump(set, done) + podDump(ofSet, current, "db:2", "new"), ""},
		"no status":               {workloadDump(set, "") + podDump(ofSet, current, "db:2", "new"), ""},
		"done under OnDelete":     {workloadDump(set, "replicas: 3, updatedReplicas: 3, currentRevision: a, updateRevision: b"), ""},
		"changed by admission":    {workloadDump(set, done) + podDump(ofSet, current, "mirror.example.com/db:2@sha256:0", "more"), ""},
		"a DaemonSet that's done": {workloadDump("DaemonSet", "currentNumberScheduled: 1, updatedNumberScheduled: 1") + podDump("kind: DaemonSet, name: db", older, "db:2", "new"), ""},
		"some updated":            {workloadDump(set, "replicas: 3, updatedReplicas: 1"), "its status had 1 of 3 pods updated"},
		"none updated":            {workloadDump("Deployment", "observedGeneration: 2, replicas: 3"), "its status had 0 of 3 pods updated"},
		"a DaemonSet":             {workloadDump("DaemonSet", "currentNumberScheduled: 2, updatedNumberScheduled: 1"), "its status had 1 of 2 pods updated"},
		"only revisions":          {workloadDump(set, "currentRevision: a, updateRevision: b"), "status.currentRevision was not status.updateRevision"},
		"an older pod":            {workloadDump(set, done) + podDump(ofSet, older, "db:2", "new"), "pod db-0 had an older revision"},
		"an older pod's fields":   {workloadDump(set, done) + podDump(ofSet, older, "db:2", "old"), inValue},
		"changed in place":        {workloadDump(set, done) + podDump(ofSet, current, "db:21", "new"), inImage},
		"only a pod":              {workloadDump("Deployment", "") + podDump("kind: ReplicaSet, name: db-h", "pod-template-hash: h", "db:2", "old"), inValue},
	} {
		g := NewWithT(t)
		var problems input.Problems
		shared, _, err := dump.Select(input.ParseManifests("f", []byte(c.text), &problems), dump.IsCustom, &problems).Shareable(&profile.Profile{}, nil)
		g.Expect(err).NotTo(HaveOccurred())
		saved := input.ParseManifests("shared", shared, &problems)
		dump.MarkHalfDone(saved)
		g.Expect(problems).To(BeEmpty())
		workload, err := saved[1].Object()
		g.Expect(workload.GetAnnotations()[trace.HalfDoneAnnotation], err).To(Equal(c.want), name)
	}
}
