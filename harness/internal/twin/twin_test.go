package twin_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/rolldrill/rolldrill/harness/internal/history"
	"github.com/rolldrill/rolldrill/harness/internal/kube"
	"github.com/rolldrill/rolldrill/harness/internal/recorder/recordertest"
	"github.com/rolldrill/rolldrill/harness/internal/twin"
	"github.com/rolldrill/rolldrill/harness/trace"
)

const operator = "operator v2"

var db = kube.Kind{Name: "DB", Resource: schema.GroupVersionResource{Group: "example.com", Version: "v1", Resource: "dbs"}}

type secretsAndConfigMaps struct {
	discovery.ServerResourcesInterface
}

func (secretsAndConfigMaps) ServerPreferredNamespacedResources() ([]*metav1.APIResourceList, error) {
	return []*metav1.APIResourceList{{GroupVersion: "v1", APIResources: []metav1.APIResource{
		{Name: "secrets", Kind: "Secret", Verbs: []string{"list"}}, {Name: "configmaps", Kind: "ConfigMap", Verbs: []string{"list"}},
	}}}, nil
}

// A world has a fake API server, and an operator that makes one pod of each resource.
type world struct {
	twin.Config
	t *testing.T
	// image is that of new pods. If they are not "", the operator serves only one namespace, or has rights only in one.
	image, serves, hasRightsIn string
	// refuses, if not "", is a text that the server takes in no object.
	refuses string
	// created has what Make created, and unseen the resources that the operator has yet to see.
	created, unseen []client.Object
}

func newWorld(t *testing.T) *world {
	w, journal := &world{t: t, image: "old"}, recordertest.NewJournal(t)
	server := fake.NewClientBuilder().WithInterceptorFuncs(interceptor.Funcs{Create: w.create}).Build()
	w.Config = twin.Config{
		Clients: &kube.Clients{Admin: server, Discovery: secretsAndConfigMaps{}, Home: "default"}, Journal: journal, History: history.New(journal),
		Kinds: []kube.Kind{db}, Operator: twin.Operator{Name: operator}, PausePath: []string{"metadata", "annotations", "paused"},
		All: true, Settle: w.settle, Progress: func(string) {},
	}
	return w
}

func (w *world) create(ctx context.Context, c client.WithWatch, object client.Object, options ...client.CreateOption) error {
	if review, ok := object.(*authorizationv1.SubjectAccessReview); ok {
		review.Status.Allowed = w.hasRightsIn == "" || w.hasRightsIn == review.Spec.ResourceAttributes.Namespace
		return nil
	}
	encoded, _ := json.Marshal(object)
	if w.refuses != "" && strings.Contains(string(encoded), w.refuses) {
		return apierrors.NewBadRequest("it is taken")
	}
	if len(options) > 0 {
		return nil
	}
	object.SetUID(types.UID("uid of " + object.GetNamespace() + "/" + object.GetName()))
	w.created = append(w.created, object)
	if object.GetObjectKind().GroupVersionKind().Kind == db.Name {
		w.unseen = append(w.unseen, object)
	}
	return c.Create(ctx, object)
}

func (w *world) record(by string, o trace.Object) {
	recordertest.Add(w.Journal, o)
	w.Journal.Add(trace.Event{Write: &trace.Write{By: by, Namespace: o.Namespace, UID: o.UID, Code: 201, Made: w.Journal.Tally().Rev}})
}

func (w *world) settle(context.Context) error {
	for _, resource := range w.unseen {
		uid := string(resource.GetUID())
		w.record(trace.ByScenario, trace.Object{
			Kind: db.Name, Namespace: resource.GetNamespace(), Name: resource.GetName(), UID: uid, Custom: true, Annotations: resource.GetAnnotations(),
		})
		if w.serves == "" || w.serves == resource.GetNamespace() {
			pod := recordertest.Pod(resource.GetName()+"-0", uid)
			pod.Namespace, pod.UID, pod.Spec = resource.GetNamespace(), uid+"-0", fmt.Appendf(nil, `{"image":%q}`, w.image)
			w.record(operator, pod)
		}
	}
	w.unseen = nil
	return nil
}

// add brings up a cluster, given as namespace/name, whose resource has some further fields.
func (w *world) add(cluster, fields string) *world {
	g, resource := NewWithT(w.t), &unstructured.Unstructured{}
	g.Expect(json.Unmarshal([]byte(`{`+fields+`}`), &resource.Object)).To(Succeed())
	namespace, name, _ := strings.Cut(cluster, "/")
	resource.SetGroupVersionKind(db.GroupVersionKind())
	resource.SetNamespace(namespace)
	resource.SetName(name)
	g.Expect(w.Clients.EnsureNamespace(w.t.Context(), namespace)).To(Succeed())
	g.Expect(w.Clients.Admin.Create(w.t.Context(), resource)).To(Succeed())
	g.Expect(w.settle(w.t.Context())).To(Succeed())
	return w
}

func (w *world) addSecret(by, name string) *world {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name}}
	NewWithT(w.t).Expect(w.Clients.Admin.Create(w.t.Context(), secret)).To(Succeed())
	w.record(by, trace.Object{Kind: "Secret", Namespace: "shop", Name: name, UID: string(secret.UID)})
	return w
}

// make starts a new operator, and returns the namespace/name of all that is created for the twins, namespaces aside.
func (w *world) make() (names []string) {
	w.Journal.Add(trace.Event{Step: &trace.Step{Action: "operator"}})
	w.created = nil
	NewWithT(w.t).Expect(twin.Make(w.t.Context(), w.Config)).To(Succeed())
	w.created = slices.DeleteFunc(w.created, func(o client.Object) bool { return o.GetNamespace() == "" })
	for _, o := range w.created {
		names = append(names, o.GetNamespace()+"/"+o.GetName())
	}
	return names
}

func (w *world) lastTwin() *trace.Twin {
	events := w.Journal.Trace().Events
	return events[len(events)-1].Twin
}

func TestATwinGetsTheUsersInputsAndItsRelatives(t *testing.T) {
	w := newWorld(t).add("shop/zk", "").add("shop/db", `"spec":{"zk":"zk-client:2181"}`).add("shop/other", `"spec":{"size":1}`)
	w.addSecret(trace.ByScenario, "login").addSecret(operator, "generated")
	NewWithT(t).Expect(w.make()).To(HaveExactElements("twin1xn/login", "twin1xn/zk", "twin1xn/db", "twin2xn/login", "twin2xn/other"))
}

func TestAConfigMapWithTheClustersLabelIsLeftToTheOperator(t *testing.T) {
	w := newWorld(t).add("shop/db", `"spec":{"config":"named"}`)
	for name, labels := range map[string]map[string]string{"dumped": {"tenant": "db"}, "named": {"tenant": "db"}, "plain": nil} {
		configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name}}
		NewWithT(t).Expect(w.Clients.Admin.Create(t.Context(), configMap)).To(Succeed())
		w.record(trace.ByScenario, trace.Object{Kind: "ConfigMap", Namespace: "shop", Name: name, UID: string(configMap.UID), Labels: labels})
	}
	NewWithT(t).Expect(w.make()).To(HaveExactElements("twin1xn/named", "twin1xn/plain", "twin1xn/db"))
}

func TestClustersOfOneShapeShareATwin(t *testing.T) {
	g := NewWithT(t)
	w := newWorld(t).add("a/db", "").add("b/db", "")
	g.Expect(w.make()).To(HaveExactElements("twin1xn/db"))
	g.Expect(w.lastTwin().Pairs).To(HaveExactElements(HaveField("Namespace", "a"), HaveField("Namespace", "b")))

	g.Expect(newWorld(t).add("a/long-named-db", "").add("a/two", "").make()).To(HaveExactElements("twin1xn/twin1xrxxxxxx"))
	g.Expect(newWorld(t).add("a/db", "").add("shop/db", "").addSecret(trace.ByScenario, "login").make()).To(HaveLen(3))
}

func TestNamespacesWithOtherLabelsGetATwinEach(t *testing.T) {
	g, w := NewWithT(t), newWorld(t).add("a/db", "").add("b/db", "")
	labelled := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "b", Labels: map[string]string{"tier": "gold"}}}
	g.Expect(w.Clients.Admin.Update(t.Context(), labelled)).To(Succeed())
	g.Expect(w.make()).To(HaveExactElements("twin1xn/db", "twin2xn/db"))

	var copied corev1.Namespace
	g.Expect(w.Clients.Admin.Get(t.Context(), client.ObjectKey{Name: "twin2xn"}, &copied)).To(Succeed())
	g.Expect(copied.Labels).To(Equal(labelled.Labels))
}

func TestACopyIsWhatAUserWouldCreate(t *testing.T) {
	g := NewWithT(t)
	w := newWorld(t).add("shop/db", `"status":{"done":true},"spec":{"port":30500},"metadata":{"finalizers":["f"],
		"annotations":{"mine":"x","paused":"true","seen":"1","kopf.zalando.org/last-handled-configuration":"x"}}`)
	stamped := *w.History.Resources()[0]
	stamped.Annotations = map[string]string{"mine": "x", "paused": "true", "seen": "2"}
	w.record(operator, stamped)
	w.record(operator, trace.Object{Kind: "Service", Namespace: "shop", Name: "db", UID: "svc", Owner: stamped.UID, Spec: []byte(`{"ports":[{"nodePort":30500}]}`)})
	w.make()
	g.Expect(json.Marshal(w.created[0])).To(MatchJSON(`{"apiVersion":"example.com/v1","kind":"DB","spec":{"port":30001},"metadata":{
		"name":"db","namespace":"twin1xn","annotations":{"mine":"x"},"uid":"uid of twin1xn/db","resourceVersion":"1"}}`))
	g.Expect(w.lastTwin().Replaced).To(Equal(map[string]string{"30001": "30500"}))
}

func TestATwinStaysWhereTheOperatorCanSeeIt(t *testing.T) {
	g := NewWithT(t)
	one := func() *world {
		return newWorld(t).add("shop/db", "").addSecret(trace.ByScenario, "db-auth").addSecret(trace.ByScenario, "shared")
	}
	watching, bound, polling := one(), one(), one()
	watching.Operator.Watches = []*request.RequestInfo{{APIGroup: "example.com", Resource: "dbs", Namespace: "shop"}}
	bound.hasRightsIn = "shop"
	polling.serves = "shop"
	g.Expect(watching.make()).To(HaveExactElements("shop/twin1xr-auth", "shop/twin1xr"))
	g.Expect(bound.make()).To(HaveExactElements("shop/twin1xr-auth", "shop/twin1xr"))
	g.Expect(polling.make()).To(HaveExactElements("twin1xn/db-auth", "twin1xn/shared", "twin1xn/db", "shop/twin2xr-auth", "shop/twin2xr"))
}

func TestATwinMovesBackIfARightIsMissingInItsNamespace(t *testing.T) {
	g, w := NewWithT(t), newWorld(t).add("shop/db", "")
	w.Settle = func(ctx context.Context) error {
		w.Journal.Add(trace.Event{Attempt: &trace.Attempt{By: operator, Kind: trace.AttemptForbidden, Target: "twin1xn/db", Request: "get jobs.batch"}})
		return w.settle(ctx)
	}
	g.Expect(w.make()).To(HaveExactElements("twin1xn/db", "shop/twin2xr"))
	g.Expect(w.Journal.Trace().Events).NotTo(ContainElement(HaveField("Attempt", Not(BeNil()))))
}

func TestNoTwinIsMadeThatWouldShareAnObject(t *testing.T) {
	g := NewWithT(t)
	fixed, named := newWorld(t).add("shop/db", ""), newWorld(t).add("shop/db", `"spec":{"clusterName":"db"}`)
	fixed.record(operator, trace.Object{Kind: "Service", Namespace: "shop", Name: "fixed", UID: "svc", Owner: "uid of shop/db"})
	for w, problem := range map[*world]string{fixed: "Service/shop/fixed is not named after", named: "named after spec.clusterName"} {
		w.hasRightsIn = "shop"
		g.Expect(w.make()).To(BeEmpty())
		g.Expect(w.lastTwin().Problem).To(ContainSubstring(problem))
	}
}

func TestATwinDoesNotShareANameOutsideItsNamespace(t *testing.T) {
	w := newWorld(t).add("shop/db", "")
	w.Journal.Add(trace.Event{Write: &trace.Write{By: operator, Resource: "clusterrolebindings", Name: "db-reader", Code: 201}})
	NewWithT(t).Expect(w.make()).To(HaveExactElements("twin1xn/twin1xr"))
}

func TestATwinMakesAClaimOfItsOwn(t *testing.T) {
	g := NewWithT(t)
	const spec = `"spec":{"dataPath":"/data","s3":{"bucket":"mine"},"size":3}`
	w, hopeless := newWorld(t).add("shop/db", spec), newWorld(t).add("shop/db", spec)
	w.refuses, hopeless.refuses = `"mine"`, "size"
	g.Expect(w.make()).To(HaveLen(1))
	g.Expect(json.Marshal(w.created[0])).To(ContainSubstring(`{"dataPath":"/data","s3":{"bucket":"minetwin1xc"},"size":3}`))
	g.Expect(w.lastTwin().Replaced).To(Equal(map[string]string{"twin1xc": ""}))

	g.Expect(hopeless.make()).To(BeEmpty())
	g.Expect(hopeless.lastTwin().Problem).To(Equal("it could not be created: it is taken"))
}

func TestAnUnreadableClusterDoesNotEndTheRun(t *testing.T) {
	g, w := NewWithT(t), newWorld(t).add("shop/db", "")
	g.Expect(w.Clients.Admin.Delete(t.Context(), w.created[1])).To(Succeed())
	g.Expect(w.make()).To(BeEmpty())
	g.Expect(w.lastTwin().Problem).To(HavePrefix("what it needs could not be read"))
}

func TestASecondTwinIsMadeOnlyIfTheFirstDiffers(t *testing.T) {
	for differs, want := range map[bool]int{false: 1, true: 2} {
		w := newWorld(t).add("shop/db", "")
		w.All = false
		if differs {
			w.image = "new"
		}
		NewWithT(t).Expect(w.make()).To(HaveLen(want))
	}
}

func TestATwinIsAwaited(t *testing.T) {
	w := newWorld(t).add("shop/db", "")
	var converged []bool
	w.Settle = func(ctx context.Context) error {
		converged = append(converged, w.History.Converged())
		err := w.settle(ctx)
		converged = append(converged, w.History.Converged())
		return err
	}
	w.make()
	NewWithT(t).Expect(converged).To(HaveExactElements(false, true))
}

func TestATwinGetsTheInputsBesideItsPods(t *testing.T) {
	w := newWorld(t).add("a/db", "").addSecret(trace.ByScenario, "db-login").addSecret(trace.ByScenario, "shared")
	pod := recordertest.Pod("db-1", "")
	pod.Namespace, pod.Labels["tenant"] = "shop", "db"
	w.record(operator, pod)
	NewWithT(t).Expect(w.make()).To(ContainElements("shop/twin1xr-login", "a/twin1xr"))
}
