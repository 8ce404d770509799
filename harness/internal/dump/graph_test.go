package dump

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/profile"
)

const scattered = `
{apiVersion: example.com/v1, kind: DB, metadata: {name: global}, spec: {login: key}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: shards, namespace: pods, ownerReferences: [{apiVersion: example.com/v1, kind: DB, name: global, uid: u}]}
---
{apiVersion: v1, kind: Secret, metadata: {name: key, namespace: operator}}
---
{apiVersion: example.com/v1, kind: DB, metadata: {name: local, namespace: tenant}, spec: {into: pods, conf: conf, catalog: images}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: conf, namespace: pods}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: conf, namespace: unrelated}}
---
{apiVersion: example.com/v1, kind: Catalog, metadata: {name: images}}
---
{apiVersion: network.example.org/v1, kind: Agent, metadata: {name: images}}
`

func refs(manifests []input.Manifest) (names []string) {
	for _, m := range manifests {
		names = append(names, m.GVK.Kind+"/"+m.Namespace+"/"+m.Name)
	}
	return names
}

func TestWhatAResourceHasInOtherNamespacesIsKept(t *testing.T) {
	var problems input.Problems
	selected := SelectProduct(input.ParseManifests("f", []byte(scattered), &problems), []string{"DB"}, &problems)
	NewWithT(t).Expect(refs(selected.Objects)).To(ConsistOf(
		"DB//global", "StatefulSet/pods/shards", "Secret/operator/key", "DB/tenant/local", "ConfigMap/pods/conf", "Catalog//images"))
}

func TestALiveClustersUnrelatedGlobalObjectsAreLeftOut(t *testing.T) {
	kept := refs(dropUnrelated(input.ParseManifests("f", []byte(scattered), &input.Problems{})))
	NewWithT(t).Expect(kept).To(And(ContainElements("DB//global", "Catalog//images"), Not(ContainElement("Agent//images"))))
}

func TestTheUsersClassesAreKept(t *testing.T) {
	const text = `
{apiVersion: example.com/v1, kind: DB, metadata: {name: db}}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 1}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: system-node-critical}, value: 2000001000}
`
	g, problems := NewWithT(t), &input.Problems{}
	all := input.ParseManifests("f", []byte(text), problems)
	g.Expect(refs(SelectProduct(all, []string{"DB"}, problems).Objects)).To(HaveExactElements("PriorityClass//high", "DB//db"))
	g.Expect(SelectProduct(all[1:], []string{"DB"}, problems).Objects).To(BeEmpty())
}

func TestSelectingUnpacksNothing(t *testing.T) {
	const pod = `---
apiVersion: v1
kind: Pod
metadata: {name: shards-0, namespace: pods, ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: shards, uid: u}]}
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
`
	g, problems := NewWithT(t), &input.Problems{}
	all := input.ParsePacked("f", []byte(scattered+pod), problems)
	selected := SelectProduct(dropUnrelated(slices.Clone(all)), []string{"DB"}, problems)
	objects, _, err := selected.Shareable(&profile.Profile{}, nil)
	g.Expect(objects, err).NotTo(BeEmpty())
	g.Expect(slices.Concat(all, selected.Objects)).To(HaveEach(HaveField("Root", BeNil())))
}

func TestNamesakesAreKeptInTheOrderOfTheDump(t *testing.T) {
	const namesakes = `
{apiVersion: v1, kind: Secret, metadata: {name: conf, namespace: c}}
---
{apiVersion: v1, kind: Secret, metadata: {name: conf, namespace: a}}
---
{apiVersion: v1, kind: Secret, metadata: {name: conf, namespace: b}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: conf, namespace: c}}
---
`
	for _, resource := range []string{
		"{apiVersion: example.com/v1, kind: DB, metadata: {name: db, namespace: a}, spec: {conf: conf, from: [b, c]}}",
		"{apiVersion: example.com/v1, kind: DB, metadata: {name: db}, spec: {conf: conf}}",
	} {
		var problems input.Problems
		selected := Select(input.ParseManifests("f", []byte(namesakes+resource), &problems), IsCustom, &problems)
		NewWithT(t).Expect(refs(selected.Objects[1:])).To(HaveExactElements("Secret/c/conf", "Secret/a/conf", "Secret/b/conf", "ConfigMap/c/conf"))
	}
}

func TestAClaimComesBeforeTheWorkloadOfTheSameOwner(t *testing.T) {
	const owner = "ownerReferences: [{apiVersion: example.com/v1, kind: DB, name: db, uid: u}]"
	const text = "{apiVersion: example.com/v1, kind: DB, metadata: {name: db}}\n---\n" +
		"{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db, " + owner + "}}\n---\n" +
		"{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data-db-0, " + owner + "}}"
	problems := &input.Problems{}
	selected := Select(input.ParseManifests("f", []byte(text), problems), IsCustom, problems)
	NewWithT(t).Expect(refs(selected.Objects)).To(HaveExactElements("DB//db", "PersistentVolumeClaim//data-db-0", "StatefulSet//db"))
}
