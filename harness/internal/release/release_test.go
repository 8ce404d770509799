package release

import (
	"net/url"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/rolldrill/rolldrill/harness/internal/input"
)

func TestRebase(t *testing.T) {
	for ref, want := range map[string]string{
		"":                                  "",
		"../v1":                             "v1",
		"/abs/v1":                           "/abs/v1",
		"builtin:starrocks@1":               "builtin:starrocks@1",
		"git:./repo@main?manifests=deploy":  "git:dir/repo@main?manifests=deploy",
		"git:https://example.com/repo@main": "git:https://example.com/repo@main",
		"image:example/op?manifests=a,/b":   "image:example/op?manifests=dir/a,/b",
		"helm:./chart?values=v.yaml&set=a":  "helm:dir/chart?values=dir/v.yaml&set=a",
		"helm:op?image=./op.tar&image=op":   "helm:op?image=dir/op.tar&image=op",
		"helm:op?program=a=file&program=b=none&program=c=image:c": "helm:op?program=a=dir/file&program=b=none&program=c=image:c",
		"go:a@v1?companion=c&companion=builtin:kruise@1":          "go:a@v1?companion=dir/c&companion=builtin:kruise@1",
	} {
		NewWithT(t).Expect(Rebase(ref, "dir")).To(Equal(want), ref)
	}
}

func TestParseSource(t *testing.T) {
	g := NewWithT(t)
	s, err := parseSource("git:me@example.com:repo@v1?ldflags=-X%20a=b+c&env=A=1&arg=x&arg=y")
	g.Expect(s, err).To(Equal(source{
		scheme: "git", location: "me@example.com:repo", version: "v1",
		options: url.Values{"ldflags": {"-X a=b+c"}, "env": {"A=1"}, "arg": {"x", "y"}},
	}))
	g.Expect(s.extras()).To(Equal(extras{Args: []string{"x", "y"}, Env: []corev1.EnvVar{{Name: "A", Value: "1"}}}))

	for ref, want := range map[string]string{
		"hlem:chart":              `unknown source "hlem"`,
		"go:pkg":                  "want go:PACKAGE@VERSION",
		"go:pkg@":                 "want go:PACKAGE@VERSION",
		"go:@v1":                  "want go:PACKAGE@VERSION",
		"git:me@example.com:repo": "want git:REPO@REV",
		"git:repo@--flag":         "want git:REPO@REV",
		"helm:--flag":             "want helm:CHART",
		"image:op?values=a":       `unknown option "values"`,
		"image:op?binary":         "want binary=VALUE",
		"image:op?binary=%":       "want binary=VALUE",
	} {
		g.Expect(parseSource(ref)).Error().To(MatchError(ContainSubstring(want)), ref)
	}
}

func TestBuiltInReferences(t *testing.T) {
	g := NewWithT(t)
	var problems input.Problems
	loader := Loader{Problems: &problems}
	r := loader.Load("builtin:starrocks@2+hangs", "here")
	g.Expect(problems).To(BeEmpty())
	g.Expect(r.Pod.Spec.Containers[0].Args).To(HaveExactElements("starrocks", "2", "hangs"))
	g.Expect(r.Tool([]string{"x"}).Pod.Spec.Containers[0].Args).To(HaveExactElements("starrocks", "2", "hangs", "--", "x"))

	g.Expect(loader.Load("builtin:starrocks@9+hungs", "here")).To(BeNil())
	g.Expect(loader.Load("builtin:starrock@1", "here")).To(BeNil())
	g.Expect(problems).To(HaveExactElements(
		ContainSubstring(`unknown version "9"`), ContainSubstring(`unknown flaw "hungs"`), ContainSubstring(`unknown stand-in "starrock"`)))
}

func TestADefaultCompanionIsAddedOnce(t *testing.T) {
	g := NewWithT(t)
	loader := Loader{Problems: &input.Problems{}}
	const kruise = "builtin:kruise@1"
	for ref, want := range map[string]int{"builtin:starrocks@1": 1, kruise: 0} {
		r := loader.Load(ref, "here")
		loader.AddCompanions(r, []string{kruise}, "here")
		loader.AddCompanions(r, []string{kruise}, "here")
		g.Expect(r.Companions).To(HaveLen(want), ref)
	}
}

// loadFolder loads a release folder with these manifests and this release.yaml. Its operator is never run.
func loadFolder(t *testing.T, manifests, releaseFile string) (*Release, input.Problems) {
	t.Helper()
	g := NewWithT(t)
	dir := filepath.Join(t.TempDir(), "v1")
	g.Expect(os.MkdirAll(filepath.Join(dir, "manifests"), 0o755)).To(Succeed())
	for name, content := range map[string]string{"operator": "", "manifests/all.yaml": manifests, "release.yaml": releaseFile} {
		g.Expect(os.WriteFile(filepath.Join(dir, name), []byte(content), 0o755)).To(Succeed())
	}
	var problems input.Problems
	r := Loader{Problems: &problems}.Load(dir, "here")
	return r, problems
}

func deployment(name, containers string) string {
	return "---\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: " + name + ", namespace: ops}, spec: {template: {spec: {containers: [" + containers + "]}}}}\n"
}

func binding(account string) string {
	return "---\n{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: b, namespace: ops}, subjects: [{kind: ServiceAccount, name: " + account + "}]}\n"
}

func TestTheOperatorsPodComesFromItsDeployment(t *testing.T) {
	g := NewWithT(t)
	r, problems := loadFolder(t, `
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: hook}}
---
{apiVersion: monitoring.coreos.com/v1, kind: ServiceMonitor, metadata: {name: metrics}}
---
{apiVersion: v1, kind: Service, metadata: {name: service}}
`+deployment("ui", "{name: ui}")+deployment("db-operator", "{name: proxy}, {name: manager, command: [/manager, -a], args: [-b]}"),
		"{args: [-c], env: {A: b}}")
	g.Expect(problems).To(BeEmpty())
	g.Expect(r.Pod.Namespace).To(Equal("ops"))
	g.Expect(r.Pod.Spec.Containers).To(ConsistOf(And(
		HaveField("Name", "manager"), HaveField("Args", []string{"-a", "-b", "-c"}), HaveField("Env", []corev1.EnvVar{{Name: "A", Value: "b"}}))))
	g.Expect(r.Manifests).To(HaveExactElements(HaveField("Name", "service"), HaveField("Name", "hook")))
	g.Expect(r.Notes).To(HaveExactElements("release v1: ServiceMonitor metrics was not installed", "release v1: Deployment ui was not installed"))
	g.Expect(r.HasWebhooks()).To(BeTrue())
}

func TestADeploymentWithNoNamespaceRunsWhereItsAccountIsBound(t *testing.T) {
	operator := func(namespace string) string {
		return "---\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: op, namespace: '" + namespace + "'}," +
			" spec: {template: {spec: {serviceAccountName: op, containers: [{name: op}]}}}}\n"
	}
	bound := func(account, namespace string) string {
		return "---\n{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: " + account + namespace + "}," +
			" roleRef: {kind: Role, name: r}, subjects: [{kind: ServiceAccount, name: " + account + ", namespace: '" + namespace + "'}]}\n"
	}
	for _, c := range []struct{ name, manifests, want string }{
		{"one namespace", operator("") + bound("op", "ops") + bound("other", "elsewhere"), "ops"},
		{"no binding", operator(""), "default"},
		{"two namespaces", operator("") + bound("op", "ops") + bound("op", "more"), "default"},
		{"a binding that holds anywhere", operator("") + bound("op", "ops") + bound("op", ""), "default"},
		{"a namespace of its own", operator("own") + bound("op", "ops"), "own"},
	} {
		t.Run(c.name, func(t *testing.T) {
			g := NewWithT(t)
			r, problems := loadFolder(t, c.manifests, "{}")
			g.Expect(problems).To(BeEmpty())
			g.Expect(r.Pod.Namespace).To(Equal(c.want))
		})
	}
}

func TestWithNoDeploymentTheAccountComesFromRBAC(t *testing.T) {
	g := NewWithT(t)
	r, problems := loadFolder(t, binding("op"), "{}")
	g.Expect(problems).To(BeEmpty())
	g.Expect(r.Pod).To(And(HaveField("Namespace", "ops"), HaveField("Spec.ServiceAccountName", "op")))

	r, problems = loadFolder(t, "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: all}}", "{}")
	g.Expect(problems).To(BeEmpty())
	g.Expect(r.Pod.Spec.ServiceAccountName).To(Equal(generatedAccount))
	g.Expect(r.Manifests).To(HaveExactElements(HaveField("GVK.Kind", "ClusterRole"), HaveField("GVK.Kind", "ClusterRoleBinding")))
}

func TestAnUnclearOperatorIsAMistake(t *testing.T) {
	for manifests, want := range map[string]string{
		deployment("a", "{name: c}") + deployment("b", "{name: c}"): `"a" and "b" could both be the operator`,
		deployment("a", ""): "the operator's pod has no container",
		deployment("a", "{name: c, command: [/bin/sh]}"): "it cannot be a shell",
		binding("a") + binding("b"):                      `binds roles to both "a" and "b"`,
	} {
		_, problems := loadFolder(t, manifests, "{}")
		NewWithT(t).Expect(problems).To(ConsistOf(ContainSubstring(want)))
	}
}

func TestAnUpgradePrunesWhatTheNextChartLacks(t *testing.T) {
	g := NewWithT(t)
	chart := func(metadata ...string) *Release {
		r := &Release{}
		r.Pod.Namespace = "ops"
		for _, m := range metadata {
			text := "{apiVersion: v1, kind: Service, metadata: " + m + "}"
			r.Tracked = append(r.Tracked, input.ParseManifests("f", []byte(text), &input.Problems{})...)
		}
		return r
	}
	old := chart("{name: kept}", "{name: moved}", "{name: dropped}")
	next := chart("{name: kept, namespace: ops}", "{name: moved, namespace: other}")
	g.Expect(Pruned(old, next)).To(HaveExactElements(HaveField("Name", "moved"), HaveField("Name", "dropped")))
	g.Expect(Pruned(old, &Release{})).To(BeEmpty())
}

func TestAReleaseMayAskForACertificateWithNoWebhook(t *testing.T) {
	for kind, want := range map[string]bool{"Certificate": true, "Issuer": false} {
		r, problems := loadFolder(t, "{apiVersion: cert-manager.io/v1, kind: "+kind+", metadata: {name: metrics}}\n"+deployment("db", "{name: db}"), "{}")
		NewWithT(t).Expect(problems).To(BeEmpty())
		NewWithT(t).Expect(r.AsksForCertificate).To(Equal(want), kind)
	}
}
