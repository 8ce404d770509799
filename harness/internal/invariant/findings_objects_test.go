package invariant_test

import (
	"encoding/json"
	"net/http"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/profile"
	"github.com/rolldrill/rolldrill/harness/trace"
)

func serviceSpec(role, port, more string) string {
	return `{"ports":[{"port":` + port + `}],"selector":{"role":"` + role + `"}` + more + `}`
}

func served() *story {
	return upgrade(owned(running("a"), "Service", "a-svc", serviceSpec("be", "80", "")))
}

func TestServiceFindings(t *testing.T) {
	const selectsNone = "stop service Service/ns/a-svc selects no pod any more"
	change := func(spec string) *story { return respec(served(), operator, "a-svc", spec) }
	ofChart := func(role string) *story {
		return upgrade(running("a").create(chart, trace.Object{Kind: "Service", Name: "lb", Spec: rawOrNil(serviceSpec(role, "80", ""))})).remove(chart, "lb")
	}
	relabelled := served()
	for _, pod := range []string{"a-be-0", "a-be-1", "a-be-2"} {
		relabelled.edit(operator, pod, func(o *trace.Object) { o.Labels["role"] = "data" })
	}
	stopped := served().step("patch").scaleIn("a-be", 0).down("a-be-0", "a-be-1", "a-be-2")
	undone := respec(change(serviceSpec("x", "80", "")).add(trace.Event{Step: &trace.Step{Action: "operator", Target: "v1"}}), operator, "a-svc", serviceSpec("be", "80", ""))
	find(t, []findingCase{
		{"unchanged", change(serviceSpec("be", "80", "")), nil},
		{"a new selector", change(serviceSpec("x", "80", "")), []string{selectsNone}},
		{"no selector", change(`{"ports":[{"port":80}]}`), []string{selectsNone}},
		{"new labels", relabelled, []string{selectsNone, "info change Pod/ns/a-be-0 changes metadata.labels[role]"}},
		{"until a rollback", undone, []string{selectsNone}},
		{"other pods", change(serviceSpec("fe", "80", "")), []string{"info change Service/ns/a-svc changes spec.selector.role"}},
		{"the user stops its pods", stopped, []string{"info replicas StatefulSet/ns/a-be goes from 3 replicas to 0"}},
		{"deleted", served().remove(operator, "a-svc"), []string{"stop service Service/ns/a-svc is deleted"}},
		{"deleted by the user", served().step("delete").remove(trace.ByScenario, "a-svc"), []string{"info change Service/ns/a-svc is deleted"}},
		{"pruned", ofChart("be"), []string{"stop service Service/ns/lb is deleted"}},
		{"pruned, and of no cluster", ofChart("operator"), []string{"info change Service/ns/lb is deleted"}},
		{"made again", owned(served().remove(operator, "a-svc"), "Service", "a-svc", serviceSpec("be", "80", "")),
			[]string{"info change Service/ns/a-svc is deleted and made again"}},
		{"made again elsewhere", owned(served().remove(operator, "a-svc"), "Service", "a-svc", serviceSpec("be", "80", `,"clusterIP":"10.0.0.9"`)),
			[]string{"caution service Service/ns/a-svc changes its address"}},
		{"a port", change(serviceSpec("be", "81", "")), []string{"caution service Service/ns/a-svc changes its ports from 80 to 81"}},
		{"a type", respec(upgrade(owned(running("a"), "Service", "a-svc", `{"type":"NodePort"}`)), operator, "a-svc", `{"type":"ClusterIP"}`),
			[]string{"caution service Service/ns/a-svc changes its type from NodePort to ClusterIP"}},
	})
}

func TestReferenceFindings(t *testing.T) {
	const (
		needed    = ", and pods cannot start without it"
		noSecret  = "stop reference Secret/ns/login is deleted" + needed
		noKey     = "stop reference Secret/ns/login has no key password" + needed
		lessData  = "info change Secret/ns/login changes password"
		byKey     = `"env":[{"name":"P","valueFrom":{"secretKeyRef":{"name":"login","key":"password"}}}]`
		newClaim  = `"persistentVolumeClaim":{"claimName":"v"}`
		owesClaim = "caution latent StatefulSet/ns/a-be leaves 3 pods owing a restart: spec.volumes[v] changed"
	)
	pruned := func(fields string) *story { return upgrade(using(fields)).remove(chart, "login") }
	foreign := func(old ...string) *story {
		s := swapped()
		s.Loaded = map[string]trace.Release{"v1": {ForeignKinds: old}, "v2": {ForeignKinds: []string{"Issuer.cert-manager.io"}}}
		return s
	}
	templated := `{"template":{"spec":{` + withVolume(newClaim) + `}},"volumeClaimTemplates":[{"metadata":{"name":"v"}}]}`
	account := owned(using(plainContainer+`,"serviceAccountName":"a-sa"`), "ServiceAccount", "a-sa", "")
	find(t, []findingCase{
		{"a volume", pruned(withVolume(`"secret":{"secretName":"login"}`)), []string{noSecret}},
		{"a projection", pruned(withVolume(`"projected":{"sources":[{"secret":{"name":"login"}}]}`)), []string{noSecret}},
		{"envFrom", pruned(inContainer(`"envFrom":[{"secretRef":{"name":"login"}}]`)), []string{noSecret}},
		{"valueFrom", pruned(inContainer(byKey)), []string{noSecret}},
		{"an init container", pruned(plainContainer + `,"initContainers":[{"name":"i",` + byKey + `}]`), []string{noSecret}},
		{"unused", pruned(plainContainer), []string{"info change Secret/ns/login is deleted"}},
		{"optional", pruned(withVolume(`"secret":{"secretName":"login","optional":true}`)),
			[]string{"caution config Secret/ns/login changes under running pods, which do not restart: password, user"}},
		{"made again", withFiles(pruned(inContainer(byKey)), "Secret", "login", "user=u", "password=hunter2"),
			[]string{"info change Secret/ns/login is deleted and made again"}},
		{"a key", refile(upgrade(using(inContainer(byKey))), chart, "login", "user=u"), []string{noKey, lessData}},
		{"an item", refile(upgrade(using(withVolume(`"secret":{"secretName":"login","items":[{"key":"password"}]}`))), chart, "login", "user=u"), []string{noKey, lessData}},
		{"missing before", upgrade(using(withVolume(`"configMap":{"name":"absent"}`))), nil},
		{"only in a template", retemplate(swapped(), operator, "a-be", withVolume(newClaim)),
			[]string{"stop reference PersistentVolumeClaim/ns/v does not exist" + needed, owesClaim}},
		{"a claim template stands in", respec(swapped(), operator, "a-be", templated),
			[]string{owesClaim, "info change StatefulSet/ns/a-be changes spec.volumeClaimTemplates"}},
		{"an account", upgrade(account).remove(operator, "a-sa"), []string{"stop reference ServiceAccount/ns/a-sa is deleted" + needed}},
		{"a scale target", respec(upgrade(autoscaled("a-x", "StatefulSet", "a-be", "1")), operator, "a-x", `{"minReplicas":1,"scaleTargetRef":{"kind":"Deployment","name":"a-be"}}`),
			[]string{"stop reference Deployment/ns/a-be does not exist, and an autoscaler has it as its target", "info change HorizontalPodAutoscaler/ns/a-x changes spec.scaleTargetRef.kind"}},
		{"a new foreign kind", foreign(),
			[]string{"caution reference Release/v2 needs kinds that it does not define, and that the old release did not need: Issuer.cert-manager.io"}},
		{"an old foreign kind", foreign("Issuer.cert-manager.io"), nil},
	})
}

func TestADeletedClaimIsLostData(t *testing.T) {
	claim := trace.Object{Kind: "PersistentVolumeClaim", Name: "v"}
	replaced := func(by, fields string) *story {
		s := retemplate(running("a").create(oldOperator, claim), operator, "a-be", fields).roll("a-be")
		return upgrade(s).remove(by, "v").create(by, claim)
	}
	mounted := withVolume(`"persistentVolumeClaim":{"claimName":"v"}`)
	outAgain := func(gone ...string) *story {
		s := retemplate(running("a").create(oldOperator, claim), operator, "a-be", mounted)
		for _, pod := range gone {
			s.back(pod)
		}
		upgrade(s).step("patch").scaleIn("a-be", 3-len(gone))
		for _, pod := range gone {
			s.remove("", pod)
		}
		return s.remove(operator, "v").step("patch").scaleIn("a-be", 3).create(operator, claim).back(gone...)
	}
	find(t, []findingCase{
		{"by the operator", replaced(operator, mounted), []string{"stop data PersistentVolumeClaim/ns/v is deleted, so its member loses the data on it"}},
		{"by the user", replaced(trace.ByScenario, mounted), []string{"info change PersistentVolumeClaim/ns/v is deleted and made again"}},
		{"of a component that is stopped and started", outAgain("a-be-0", "a-be-1", "a-be-2"),
			[]string{"stop data PersistentVolumeClaim/ns/v is deleted, so its member loses the data on it"}},
		{"that no pod mounts", replaced(operator, plainContainer), nil},
	})
	NewWithT(t).Expect(linesOf(judged(outAgain("a-be-2")))).NotTo(ContainElement(HavePrefix("stop")), "a member that is scaled in and out starts afresh")
}

func TestConfigFindings(t *testing.T) {
	const unloaded = " changes under running pods, which do not restart: "
	mounted := withVolume(`"configMap":{"name":"conf"}`)
	newPort := func(fields string) *story {
		return refile(upgrade(using(fields)), chart, "conf", "db.conf:port=2", "db.conf:mode=x", "other=1")
	}
	byKey := func(key string) string {
		return inContainer(`"env":[{"name":"P","valueFrom":{"configMapKeyRef":{"name":"conf","key":"` + key + `"}}}]`)
	}
	rotated := func() *story {
		return refile(upgrade(using(inContainer(`"envFrom":[{"secretRef":{"name":"login"}}]`))), operator, "login", "user=u", "password=swordfish")
	}
	find(t, []findingCase{
		{"mounted", newPort(mounted), []string{"caution config ConfigMap/ns/conf" + unloaded + "port"}},
		{"in a variable", newPort(byKey("db.conf")), []string{"caution config ConfigMap/ns/conf" + unloaded + "port"}},
		{"a key that no pod reads", newPort(byKey("other")), []string{"info change ConfigMap/ns/conf changes port"}},
		{"of no cluster", newPort(plainContainer), nil},
		{"all pods restart", newPort(mounted).roll("a-be"),
			[]string{"caution restart StatefulSet/ns/a-be restarts 3 pods, with no change to the template", "info change ConfigMap/ns/conf changes port"}},
		{"one pod restarts", newPort(mounted).down("a-be-0").back("a-be-0"),
			[]string{"caution restart StatefulSet/ns/a-be restarts 1 pod, with no change to the template", "caution config ConfigMap/ns/conf" + unloaded + "port"}},
		{"changed back", refile(newPort(mounted), chart, "conf", "db.conf:port=1", "db.conf:mode=x", "other=1"), nil},
		{"a Secret", rotated(), []string{"caution config Secret/ns/login" + unloaded + "password"}},
	})
	NewWithT(t).Expect(judged(rotated()).Findings[0].Changes).To(ConsistOf(And(HaveField("Old", ""), HaveField("New", ""))))
}

func TestBudgetFindings(t *testing.T) {
	const ofBE = `,"selector":{"matchLabels":{"role":"be"}}}`
	budgeted := func(limit string) *story {
		return upgrade(owned(running("a"), "PodDisruptionBudget", "a-pdb", "{"+limit+ofBE))
	}
	change := func(from, to string) *story { return respec(budgeted(from), operator, "a-pdb", to) }
	const (
		one      = `"maxUnavailable":1`
		loosened = "caution budget PodDisruptionBudget/ns/a-pdb lets 2 of 3 pods go down at once, where it let 1"
		changes  = "info change PodDisruptionBudget/ns/a-pdb changes spec.maxUnavailable"
	)
	replaced := func(limit string) *story {
		return owned(budgeted(one).remove(operator, "a-pdb"), "PodDisruptionBudget", "a-new", "{"+limit+ofBE)
	}
	const created = "info change PodDisruptionBudget/ns/a-new is created"
	find(t, []findingCase{
		{"more may go", change(one, `{"maxUnavailable":2`+ofBE), []string{loosened}},
		{"fewer must stay", change(`"minAvailable":2`, `{"minAvailable":"33%"`+ofBE), []string{loosened}},
		{"a percentage rounds up", change(one, `{"maxUnavailable":"34%"`+ofBE), []string{loosened}},
		{"an equal percentage", change(one, `{"maxUnavailable":"33%"`+ofBE), []string{changes}},
		{"tightened", change(one, `{"maxUnavailable":0`+ofBE), []string{changes}},
		{"other pods", change(one, `{`+one+`,"selector":{"matchExpressions":[{"key":"role","operator":"NotIn","values":["be"]}]}}`),
			[]string{"caution budget PodDisruptionBudget/ns/a-pdb no longer covers 3 of its 3 pods"}},
		{"more pods for the same minimum", change(`"minAvailable":2`, `{"minAvailable":2,"selector":{}}`),
			[]string{"caution budget PodDisruptionBudget/ns/a-pdb lets 3 of 3 pods go down at once, where it let 1"}},
		{"deleted", budgeted(one).remove(operator, "a-pdb"),
			[]string{"caution budget PodDisruptionBudget/ns/a-pdb is deleted, so a drain may take all its pods at once"}},
		{"renamed", replaced(one), []string{created, "info change PodDisruptionBudget/ns/a-pdb is deleted"}},
		{"renamed and loosened", replaced(`"maxUnavailable":2`), []string{loosened, created}},
	})
}

func TestAPIFindings(t *testing.T) {
	write := func(s *story, code int, invalid ...trace.InvalidField) *story {
		return s.add(trace.Event{Write: &trace.Write{
			By: operator, Verb: "update", Resource: "statefulsets", Namespace: "ns", Name: "a-be", Code: code,
			Message: `StatefulSet.apps "a-be" is invalid: spec: Forbidden`, Invalid: invalid,
		}})
	}
	claims := trace.InvalidField{Path: "spec.volumeClaimTemplates[0].spec.resources.requests.storage", Old: "1Gi", New: "2Gi"}
	forbidden := func(harmless ...profile.Harmless) *story {
		s := swapped().answer("widgets", http.StatusForbidden)
		s.Profile.Harmless = harmless
		return s.add(trace.Event{Attempt: &trace.Attempt{By: operator, Kind: trace.AttemptForbidden, Request: "update widgets"}})
	}
	view := func(s *story, spec string) *story {
		return s.add(trace.Event{View: &trace.View{Of: s.live["a"].UID, Version: "v1", Generation: s.live["a"].Generation, Spec: json.RawMessage(spec)}})
	}
	unreadable := func(s *story) *story {
		return s.add(trace.Event{View: &trace.View{Of: "dbs", Version: "v1", Error: "no webhook"}})
	}
	viewed := func() *story { return upgrade(view(running("a"), `{"bes":3,"old":1}`)) }
	find(t, []findingCase{
		{"refused in passing", write(write(swapped(), http.StatusUnprocessableEntity), http.StatusOK), nil},
		{"refused for good", swapped().answer("widgets", http.StatusBadRequest),
			[]string{"stop api widgets/ns/x cannot be written: operator v2 tries to update it, and is refused for good: no"}},
		{"the server fails once", swapped().answer("widgets", http.StatusInternalServerError), nil},
		{"harmless", forbidden(profile.Harmless{Request: "widgets"}), nil},
		{"a new default", reread(swapped(), `{"bes":3,"cache":"on"}`), []string{"caution api DB/ns/a gets new defaults from its CRD: spec.cache"}},
		{"an empty default", reread(swapped(), `{"bes":3,"cache":{}}`), nil},
		{"lost in conversion", view(viewed(), `{"bes":3}`), []string{"stop api DB/ns/a loses stored fields: spec.old"}},
		{"unreadable", unreadable(viewed()), []string{"caution api CustomResourceDefinition/dbs has objects that cannot be read as v1: no webhook"}},
		{"unreadable before", unreadable(upgrade(unreadable(running("a")))), nil},
		{"removed by the chart", view(viewed().spec(chart, `{"bes":3}`), `{"bes":3}`), nil},
	})

	g := NewWithT(t)
	pruned := reread(upgrade(running("a").spec(trace.ByScenario, `{"bes":3,"old":1}`)), `{"bes":3}`)
	g.Expect(linesOf(judged(pruned))).To(ConsistOf("stop api DB/ns/a loses stored fields: spec.old"))
	g.Expect(judged(write(swapped(), http.StatusUnprocessableEntity, claims)).Findings).To(ConsistOf(And(
		HaveField("Object", "StatefulSet/ns/a-be"), HaveField("Component", "be"),
		HaveField("Message", "cannot be written: operator v2 tries to change "+claims.Path+", and is refused for good: spec: Forbidden"),
		HaveField("Changes", ConsistOf(And(HaveField("Old", "1Gi"), HaveField("New", "2Gi")))))))
}

func TestOtherChanges(t *testing.T) {
	annotate := func(key, value string) *story {
		return swapped().edit(operator, "a-be", func(o *trace.Object) { o.Annotations = map[string]string{key: value} })
	}
	role := upgrade(owned(running("a"), "Role", "a-role", "")).edit(operator, "a-role", func(o *trace.Object) { o.Body = json.RawMessage(`{"rules":[{"verbs":["get"]}]}`) })
	ingress := running("a").create(chart, trace.Object{Kind: "Ingress", Name: "web", Spec: json.RawMessage(`{"defaultBackend":{"service":{"name":"a-svc"}}}`)})
	find(t, []findingCase{
		{"an annotation", annotate("example.com/tier", "gold"), []string{"info change StatefulSet/ns/a-be changes metadata.annotations[example.com/tier]"}},
		{"a hash", annotate("example.com/spec-hash", "123"), nil},
		{"a time", annotate("example.com/seen", "2026-01-02T03:04:05Z"), nil},
		{"a status", swapped().edit(operator, "a", func(o *trace.Object) { o.Status = json.RawMessage(`{"phase":"x"}`) }), nil},
		{"a kind with no spec", role, []string{"info change Role/ns/a-role changes rules"}},
		{"a new object", owned(swapped(), "NetworkPolicy", "a-net", "{}"), []string{"info change NetworkPolicy/ns/a-net is created"}},
		{"Helm's own record", swapped().create(chart, trace.Object{Kind: "Secret", Name: "v2", Labels: map[string]string{"owner": "helm"}}), nil},
		{"one that came and went", owned(swapped(), "ConfigMap", "a-lock", "").remove(operator, "a-lock"), nil},
		{"one that points at a Service", upgrade(owned(ingress, "Service", "a-svc", "{}")).remove(chart, "web"), []string{"info change Ingress/ns/web is deleted"}},
	})
}
