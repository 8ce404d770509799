package install_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta/testrestmapper"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/rolldrill/rolldrill/harness/internal/doubt"
	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/internal/install"
	"github.com/rolldrill/rolldrill/harness/internal/kube"
	"github.com/rolldrill/rolldrill/harness/internal/recorder"
	"github.com/rolldrill/rolldrill/harness/internal/recorder/recordertest"
	"github.com/rolldrill/rolldrill/harness/internal/release"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// newInstaller returns one for a fake server, on which the namespace "home" stands for "default".
func newInstaller(t *testing.T, objects ...client.Object) (*install.Installer, client.Client, *recorder.Journal) {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, apiextensionsv1.AddToScheme)
	NewWithT(t).Expect(builder.AddToScheme(scheme)).To(Succeed())
	server := fake.NewClientBuilder().WithScheme(scheme).WithRESTMapper(testrestmapper.TestOnlyStaticRESTMapper(scheme)).WithObjects(objects...).Build()
	journal := recordertest.NewJournal(t)
	return install.New(&kube.Clients{Admin: server, User: server, Home: "home"}, journal, recorder.Everything{}, time.Minute), server, journal
}

func parse(t *testing.T, documents ...string) []input.Manifest {
	var problems input.Problems
	manifests := input.ParseManifests("all.yaml", []byte(strings.Join(documents, "\n---\n")), &problems)
	NewWithT(t).Expect(problems).To(BeEmpty())
	return manifests
}

func configMap(metadata string) string {
	return "{apiVersion: v1, kind: ConfigMap, metadata: {" + metadata + "}}"
}

const binding = `{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: b},
  subjects: [{kind: ServiceAccount, name: s, namespace: default}]}`

func TestTheDefaultNamespaceIsRenamedEverywhere(t *testing.T) {
	g := NewWithT(t)
	installer, server, _ := newInstaller(t)
	g.Expect(installer.Apply(t.Context(), parse(t, binding))).To(Succeed())
	var applied rbacv1.RoleBinding
	g.Expect(server.Get(t.Context(), client.ObjectKey{Namespace: "home", Name: "b"}, &applied)).To(Succeed())
	g.Expect(applied.Subjects).To(ConsistOf(HaveField("Namespace", "home")))
	g.Expect(server.Get(t.Context(), client.ObjectKey{Name: "home"}, &corev1.Namespace{})).To(Succeed())
}

func TestARefusedManifestIsNamedAndEndsTheStep(t *testing.T) {
	g := NewWithT(t)
	installer, server, _ := newInstaller(t)
	err := installer.Apply(t.Context(), parse(t, "{apiVersion: example.com/v1, kind: DB, metadata: {name: db}}", configMap("name: later")))
	g.Expect(err).To(MatchError(HavePrefix("all.yaml:1: ")))
	g.Expect(doubt.KindOf(err)).To(Equal(trace.DoubtStep))
	g.Expect(server.Get(t.Context(), client.ObjectKey{Namespace: "home", Name: "later"}, &corev1.ConfigMap{})).To(MatchError(apierrors.IsNotFound, "not found"))
}

func TestACopiedObjectGetsItsOwnersOfHere(t *testing.T) {
	g := NewWithT(t)
	installer, server, journal := newInstaller(t, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "home", Name: "here", UID: "new"}})
	g.Expect(installer.Apply(t.Context(), parse(t, configMap(`name: c, ownerReferences: [
  {apiVersion: v1, kind: Secret, name: here, uid: old}, {apiVersion: v1, kind: Secret, name: absent, uid: gone}]`)))).To(Succeed())
	var applied corev1.ConfigMap
	g.Expect(server.Get(t.Context(), client.ObjectKey{Namespace: "home", Name: "c"}, &applied)).To(Succeed())
	g.Expect(applied.OwnerReferences).To(ConsistOf(HaveField("UID", BeEquivalentTo("new"))))
	g.Expect(journal.Trace().Events).To(ConsistOf(HaveField("Note", "ConfigMap c lost its owner Secret absent, which does not exist here")))
}

func TestAnUpgradeRemovesRBACAndWhatTheChartDropped(t *testing.T) {
	g := NewWithT(t)
	installer, server, journal := newInstaller(t)
	chart := func(documents ...string) *release.Release {
		manifests := parse(t, documents...)
		return &release.Release{Manifests: manifests, Tracked: manifests}
	}
	old := chart(binding, configMap("name: shared"), configMap("name: dropped"), configMap("name: kept, annotations: {helm.sh/resource-policy: keep}"))
	g.Expect(installer.Install(t.Context(), old)).To(Succeed())
	g.Expect(installer.Uninstall(t.Context(), old, false)).To(Succeed())
	g.Expect(installer.Prune(t.Context(), old, chart(configMap("name: shared")))).To(Succeed())

	var configMaps corev1.ConfigMapList
	g.Expect(server.List(t.Context(), &configMaps)).To(Succeed())
	g.Expect(configMaps.Items).To(ConsistOf(HaveField("Name", "shared"), HaveField("Name", "kept")))
	g.Expect(server.Get(t.Context(), client.ObjectKey{Namespace: "home", Name: "b"}, &rbacv1.RoleBinding{})).To(MatchError(apierrors.IsNotFound, "not found"))
	g.Expect(journal.Trace().Events).To(ConsistOf(HaveField("Write", And(HaveField("By", trace.ByInstaller), HaveField("Name", "dropped")))))
}

func definition(plural string, versions ...apiextensionsv1.CustomResourceDefinitionVersion) *apiextensionsv1.CustomResourceDefinition {
	return &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: plural + ".example.com", Generation: 1},
		Spec:       apiextensionsv1.CustomResourceDefinitionSpec{Names: apiextensionsv1.CustomResourceDefinitionNames{Plural: plural}, Versions: versions},
	}
}

func TestPollTellsHowTheCRDsChanged(t *testing.T) {
	g, crd := NewWithT(t), definition("dbs")
	installer, server, _ := newInstaller(t)
	g.Expect(installer.CRDs.Poll(t.Context())).To(Equal(install.AddedOrRemoved), "the first call starts the controllers")
	g.Expect(installer.CRDs.Poll(t.Context())).To(Equal(install.Unchanged))
	g.Expect(server.Create(t.Context(), crd)).To(Succeed())
	g.Expect(installer.CRDs.Poll(t.Context())).To(Equal(install.AddedOrRemoved))
	crd.Generation++
	g.Expect(server.Update(t.Context(), crd)).To(Succeed())
	g.Expect(installer.CRDs.Poll(t.Context())).To(Equal(install.Edited))
}

func TestAKindIsReadInItsStorageVersionIfThatIsServed(t *testing.T) {
	type version = apiextensionsv1.CustomResourceDefinitionVersion
	installer, _, _ := newInstaller(t,
		definition("as", version{Name: "v1", Served: true}, version{Name: "v2", Served: true, Storage: true}, version{Name: "v3", Served: true}),
		definition("bs", version{Name: "v1", Storage: true}, version{Name: "v3", Served: true}),
		definition("cs", version{Name: "v1", Storage: true}))
	NewWithT(t).Expect(installer.CRDs.Kinds(t.Context())).To(HaveExactElements(HaveField("Resource.Version", "v2"), HaveField("Resource.Version", "v3")))
}

func TestAServerErrorIsBlamedOnConversionOnlyInAGroupWithAWebhook(t *testing.T) {
	converted, plain := definition("dbs"), definition("backups")
	converted.Spec.Group, plain.Spec.Group = "converted", "plain"
	converted.Spec.Conversion = &apiextensionsv1.CustomResourceConversion{Strategy: apiextensionsv1.WebhookConverter}
	installer, _, _ := newInstaller(t, converted, plain)
	// The server sends an error that is not one of its own with the code 500 and no reason.
	unexplained := &apierrors.StatusError{ErrStatus: metav1.Status{Code: http.StatusInternalServerError}}
	for _, c := range []struct {
		group string
		cause error
		want  bool
	}{
		{"converted", unexplained, true},
		{"converted", apierrors.NewInternalError(errors.New("connection refused")), true},
		{"converted", apierrors.NewTooManyRequests("initializing", 1), true},
		{"converted", apierrors.NewUnauthorized(""), false},
		{"converted", errors.New("connection reset"), false},
		{"plain", unexplained, false},
		{"", unexplained, false},
	} {
		failure := fmt.Errorf("listing: %w", &kube.RequestError{Group: c.group, Cause: c.cause})
		NewWithT(t).Expect(installer.CRDs.IsConversionFailure(t.Context(), failure)).To(Equal(c.want), "%+v", c)
	}
}
