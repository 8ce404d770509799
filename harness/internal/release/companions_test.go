package release

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/internal/input"
)

// app is a Deployment, with a Service of the same name.
func app(name, account, image string) string {
	return fmt.Sprintf(`---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: %[1]s, namespace: ops}, spec: {template: {metadata: {labels: {app: %[1]s}},
  spec: {serviceAccountName: %[2]s, containers: [{name: main, image: %[3]q}], volumes: [{name: tls, secret: {secretName: %[1]s-tls}}]}}}}
---
{apiVersion: v1, kind: Service, metadata: {name: %[1]s, namespace: ops}, spec: {selector: {app: %[1]s}}}
`, name, account, image)
}

// boundTo binds a cluster role to an account.
func boundTo(account, role string) string {
	return fmt.Sprintf(`---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: %[1]s},
  roleRef: {kind: ClusterRole, name: %[2]q}, subjects: [{kind: ServiceAccount, name: %[1]s, namespace: ops}]}
`, account, role)
}

// may grants an account a verb on all the resources of some groups.
func may(account, verb, groups string) string {
	return boundTo(account, account) + fmt.Sprintf(`---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: %s}, rules: [{apiGroups: [%s], resources: ["*"], verbs: [%s]}]}
`, account, groups, verb)
}

// crd defines a kind in two versions. more is added to its spec.
func crd(kind, group, more string) string {
	const version = "{name: %s, served: true, storage: %t, schema: {openAPIV3Schema: {type: object}}}"
	return fmt.Sprintf(`---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[1]ss.%[2]s},
  spec: {group: %[2]s, scope: Namespaced, names: {kind: %[3]s, plural: %[1]ss}, versions: [%[4]s, %[5]s], %[6]s}}
`, strings.ToLower(kind), group, kind, fmt.Sprintf(version, "v1", true), fmt.Sprintf(version, "v2", false), more)
}

func webhookOf(service string) string {
	return fmt.Sprintf(`---
{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: %[1]s-hook},
  webhooks: [{name: a.b.c, clientConfig: {service: {name: %[1]s, namespace: ops}}}]}
`, service)
}

var (
	dbKind = crd("Db", "db.example.com", "")
	// withKruise is an operator that builds on another, which has webhooks.
	withKruise = app("kruise-manager", "kruise", "kruise:1") + may("kruise", "update", "apps.kruise.io") + webhookOf("kruise-manager") +
		crd("CloneSet", "apps.kruise.io", "conversion: {strategy: Webhook, webhook: {clientConfig: {service: {name: kruise-manager, namespace: ops}}}}") +
		crd("StatefulSet", "apps.kruise.io", "") + "---\n{apiVersion: v1, kind: Secret, metadata: {name: kruise-manager-tls}}\n" +
		app("db-operator", "db", "db:1") + may("db", "update", "db.example.com, apps.kruise.io") + webhookOf("db-operator") + dbKind
)

// complete loads a reference and adds default companions. Only the images whose tag is "here" can be had.
func complete(t *testing.T, ref string, defaults ...string) (*Release, string) {
	t.Helper()
	var problems input.Problems
	images := func(_ context.Context, image, _ string, _ func(string)) (string, error) {
		if !strings.HasSuffix(image, ":here") {
			return "", errors.New("no such image")
		}
		return files{"operator": ""}.writeTo(t, t.TempDir()+"/pulled"), nil
	}
	loader := Loader{Context: t.Context(), Progress: func(string) {}, Problems: &problems, Images: images}
	r := loader.Load(ref, "here")
	if r != nil {
		loader.AddCompanions(r, defaults, "here")
	}
	return r, strings.Join(problems, "\n")
}

func folder(t *testing.T, manifests, releaseFile string) string {
	return files{"operator": "", "other/operator": "", "manifests/all.yaml": manifests, "release.yaml": releaseFile}.writeTo(t, t.TempDir()+"/v1")
}

func TestTheOperatorIsChosenOnEvidence(t *testing.T) {
	db := may("db", "update", "db.example.com") + dbKind
	for evidence, manifests := range map[string]string{
		"rights to the kinds":      db + app("metrics-controller", "metrics", "m:here") + may("metrics", "list", `"*"`) + app("it", "db", "db:here"),
		"the name of its image":    app("a", "a", "ui:here") + app("it", "b", "db-operator:here"),
		"rights to more groups":    db + crd("Set", "sets.example.com", "") + app("a", "db", "a:here") + app("it", "all", "b:here") + may("all", "update", "db.example.com, sets.example.com"),
		"rights to make pods":      db + app("a", "db", "a:here") + app("it", "pods", "b:here") + may("pods", "create", "db.example.com, apps"),
		"the other is its webhook": db + app("it-webhook", "db", "db:here") + app("it", "db", "db:here"),
	} {
		g := NewWithT(t)
		r, problems := complete(t, folder(t, manifests, "{}"))
		g.Expect(problems).To(BeEmpty(), evidence)
		g.Expect(r.Pod.Name).To(Equal("it"), evidence)
	}
}

func TestTheUserNamesTheOperatorAmongEquals(t *testing.T) {
	g := NewWithT(t)
	equals := app("db-operator", "db", "db:here") + may("db", "update", "db.example.com") + dbKind +
		app("set-manager", "set", "set:here") + may("set", "update", "sets.example.com") + crd("Set", "sets.example.com", "")
	r, problems := complete(t, folder(t, equals, "deployment: set-manager"))
	g.Expect(problems).To(BeEmpty())
	g.Expect(r.Pod.Name).To(Equal("set-manager"))
	g.Expect(r.Companions).To(ConsistOf(HaveField("Pod.Name", "db-operator")))

	for releaseFile, want := range map[string]string{
		"{}":                            "could both be the operator; name it, as in ?deployment=db-operator",
		"deployment: set-manger":        `unknown Deployment "set-manger"; did you mean "set-manager"?`,
		"programs: {set-manger: none}":  `unknown Deployment "set-manger"`,
		"programs: {set-manager: gone}": "gone: no such file or directory",
		"programs: {set-manager: go:a}": "want a file, a folder, image:REF or none",
		"programs: {set-manager: ''}":   "the program of set-manager is empty",
		"{deployment: set-manager, programs: {set-manager: none}}": "the operator's Deployment is given a program",
	} {
		_, problems := complete(t, folder(t, equals, releaseFile))
		g.Expect(problems).To(ContainSubstring(want))
	}
}

func TestOnlyAWorkloadThatCannotActStaysInert(t *testing.T) {
	operator := app("db-operator", "db", "acme/db:1") + may("db", "update", "db.example.com") + dbKind
	aggregated := boundTo("b", "sum") + `---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: sum}, aggregationRule: {clusterRoleSelectors: [{}]}}
`
	for name, c := range map[string]struct {
		other string
		runs  bool
	}{
		"it only reads":                     {app("b", "b", "b:here") + may("b", "list", `"*"`), false},
		"it has the role view":              {app("b", "b", "b:here") + boundTo("b", "view"), false},
		"a stranger on the same account":    {app("b", "db", "nginx:here"), false},
		"it is scaled to zero":              {strings.Replace(app("b", "db", "acme/b:here"), "{template", "{replicas: 0, template", 1), false},
		"a sibling on the same account":     {app("b", "db", "acme/b:here"), true},
		"it writes the kinds":               {app("b", "b", "b:here") + may("b", "patch", "db.example.com"), true},
		"it writes them by aggregation":     {app("b", "b", "b:here") + aggregated, true},
		"it deletes pods":                   {app("b", "b", "b:here") + may("b", "delete", `""`), true},
		"it has a role that is not at hand": {app("b", "b", "b:here") + boundTo("b", "edit"), true},
		"it serves a webhook":               {app("b", "b", "b:here") + webhookOf("b"), true},
	} {
		g := NewWithT(t)
		r, problems := complete(t, folder(t, operator+c.other, "{}"))
		g.Expect(problems).To(BeEmpty(), name)
		if c.runs {
			g.Expect(r.Companions).To(ConsistOf(HaveField("Program", HaveSuffix("pulled/operator"))), name)
		} else {
			g.Expect(r.Companions).To(BeEmpty(), name)
			g.Expect(r.Notes).To(ConsistOf("release v1: Deployment b was not installed"), name)
		}
	}
}

func TestACompanionTakesWhatIsItsOwn(t *testing.T) {
	g := NewWithT(t)
	dir := folder(t, withKruise, "programs: {kruise-manager: other}")
	r, problems := complete(t, dir, "builtin:kruise@1")
	g.Expect(problems).To(BeEmpty())
	g.Expect(r.Companions).To(ConsistOf(HaveField("Program", dir+"/other/operator")), "the default is not added to it")
	c := r.Companions[0]
	g.Expect(c.Same(r)).To(BeFalse())
	g.Expect(names(c.Manifests)).To(HaveExactElements("clonesets.apps.kruise.io", "statefulsets.apps.kruise.io",
		"kruise-for-kruise-manager", "kruise-for-kruise-manager", "kruise-manager", "kruise-manager-tls", "kruise-manager-hook"))
	g.Expect(c.Manifests[3].Text("roleRef.name")).To(Equal(c.Manifests[2].Text("metadata.name")))
	g.Expect(names(r.Manifests)).To(HaveExactElements("dbs.db.example.com", "kruise", "kruise", "db-operator", "db", "db", "db-operator-hook"))
	g.Expect(r.Converts()).To(BeFalse())
}

func TestASecondWorkloadOfTheOperatorsImageRunsItsProgram(t *testing.T) {
	g := NewWithT(t)
	r, problems := complete(t, folder(t, app("db", "db", "db:1")+app("db-webhook", "hook", "db:1")+webhookOf("db-webhook"), "{}"))
	g.Expect(problems).To(BeEmpty())
	g.Expect(r.HasWebhooks()).To(BeFalse())
	g.Expect(r.Companions).To(ConsistOf(And(HaveField("Program", r.Program), HaveField("HasWebhooks()", true))))
}

func TestASecondCommandOfTheOperatorsImageComesFromItsRoot(t *testing.T) {
	g := NewWithT(t)
	second := strings.Replace(app("db-webhook", "hook", "db:1"), "name: main,", "name: main, command: [/db-webhook],", 1)
	dir := files{"root/db-webhook": "#!/bin/sh\n"}.writeTo(t, folder(t, app("db", "db", "db:1")+second+webhookOf("db-webhook"), "{}"))
	r, problems := complete(t, dir)
	g.Expect(problems).To(BeEmpty())
	g.Expect(r.Companions).To(ConsistOf(HaveField("Program", HaveSuffix("root/db-webhook"))))
}

func TestAWorkloadThatDoesNotRunLeavesNoWebhook(t *testing.T) {
	const standIn = "builtin:kruise@1"
	for _, c := range []struct {
		releaseFile string
		defaults    []string
		note        string
	}{
		{"programs: {kruise-manager: none}", []string{standIn}, "its program is none"},
		{"companions: [" + standIn + "]", []string{standIn}, standIn + " takes its place"},
		{"{}", []string{standIn}, "its image kruise:1 cannot be had, so " + standIn + " takes its place"},
	} {
		g := NewWithT(t)
		r, problems := complete(t, folder(t, withKruise, c.releaseFile), c.defaults...)
		g.Expect(problems).To(BeEmpty())
		g.Expect(r.Companions).To(ConsistOf(HaveField("Label", standIn)))
		g.Expect(r.Notes).To(ContainElement("release v1: kruise-manager does not run: " + c.note))
		g.Expect(names(r.Manifests)).To(And(ContainElement("db-operator-hook"), Not(ContainElement("kruise-manager-hook"))))
		g.Expect(r.Converts()).To(BeFalse())
		g.Expect(r.CRDs).To(ContainElement(And(HaveField("Name", "clonesets.apps.kruise.io"),
			HaveField("Spec.Versions", HaveExactElements(HaveField("Served", true), HaveField("Served", false))))))
	}
	_, problems := complete(t, folder(t, withKruise, "{}"))
	NewWithT(t).Expect(problems).To(MatchRegexp(`(?s)its image "kruise:1" cannot be had: no such image.*\?program=kruise-manager=./file`))
}

func TestAChartGoesBeforeItsDependencies(t *testing.T) {
	needHelm(t)
	g := NewWithT(t)
	chart := files{
		"Chart.yaml": "{apiVersion: v2, name: db, version: 1.0.0}", "charts/sets/Chart.yaml": "{apiVersion: v2, name: sets, version: 1.0.0}",
		"templates/all.yaml":             app("db", "db", "db:here") + may("db", "update", "db.example.com") + dbKind,
		"charts/sets/templates/all.yaml": app("set-operator", "set", "set:here") + may("set", "update", "sets.example.com") + crd("Set", "sets.example.com", ""),
	}.writeTo(t, t.TempDir())
	for options, want := range map[string]string{"": "db", "deployment=set-operator": "set-operator", "program=db=image:other:here": "set-operator"} {
		r, problems := complete(t, "helm:"+chart+"?"+options)
		g.Expect(problems).To(BeEmpty())
		g.Expect(r.Pod.Name).To(Equal(want))
		g.Expect(r.Companions).To(HaveLen(1))
	}
}

func TestAChartsInertDeploymentHasNoPods(t *testing.T) {
	g := NewWithT(t)
	var problems input.Problems
	others := strings.Replace(app("ui", "ui", "ui:1"), "{template", "{replicas: 2, template", 1) +
		strings.Replace(app("store", "store", "store:1"), "Deployment", "StatefulSet", 1)
	r := &Release{Chart: &Chart{}}
	r.setManifests(input.ParseManifests("f", []byte(app("db-operator", "db", "db:1")+others), &problems), "here", &problems)
	g.Expect(problems).To(BeEmpty())
	g.Expect(ofKind(r.Manifests, "Deployment")).To(ConsistOf(HaveField("JSON()", ContainSubstring(`"replicas":0`))))
	g.Expect(ofKind(r.Manifests, "StatefulSet")).To(ConsistOf(HaveField("JSON()", Not(ContainSubstring("replicas")))))
}

func TestAKindIsCustomIfTheServerLacksIt(t *testing.T) {
	g := NewWithT(t)
	r, problems := complete(t, folder(t, crd("Deployment", "sparkoperator.k8s.io", "")+`---
{apiVersion: sparkoperator.k8s.io/v1, kind: Deployment, metadata: {name: own}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: foreign}}
---
{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.example.com}}
`+app("db", "db", "db:1"), "{}"))
	g.Expect(problems).To(BeEmpty())
	g.Expect(names(r.Manifests)).To(HaveExactElements("deployments.sparkoperator.k8s.io", "own", "db"))
	g.Expect(r.Notes).To(HaveExactElements(HaveSuffix("HTTPRoute foreign was not installed"), HaveSuffix("APIService v1.example.com was not installed")))
}
