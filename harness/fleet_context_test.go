package harness_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/discovery"

	"github.com/rolldrill/rolldrill/clusters/attach"
	"github.com/rolldrill/rolldrill/harness"
)

func listedClusters(count int) listedKind {
	k := listedKind{group: "starrocks.com", kind: "StarRocksCluster", resource: "starrocksclusters"}
	for i := range count {
		k.items = append(k.items, fmt.Sprintf(`{"metadata":{"name":"sr-%d","namespace":"shop"},"spec":{}}`, i))
	}
	return k
}

// listedPod is one with the labels of a component, whose owner is of the kind Set.
func listedPod(namespace, component string) listedKind {
	return listedKind{kind: "Pod", resource: "pods", items: []string{fmt.Sprintf(`{"metadata":{"name":"p","namespace":%q,
		"labels":{"app.kubernetes.io/component":%q},
		"ownerReferences":[{"apiVersion":"sets.example.com/v1","kind":"Set","name":"s","uid":"1"}]}}`, namespace, component)}}
}

func readLive(t *testing.T, s *listServer) (harness.Scenario, error) {
	return harness.Fleet{Kubeconfig: s.kubeconfig(t, validToken), Context: "live"}.Scenario(t.Context())
}

func TestALiveClusterIsReadInPages(t *testing.T) {
	for _, expires := range []bool{false, true} {
		t.Run(fmt.Sprint("the token expires: ", expires), func(t *testing.T) {
			g, dir := NewWithT(t), t.TempDir()
			clusters := listedClusters(5)
			clusters.expires = expires
			server := startListServer(t, clusters)
			s, err := readLive(t, server)
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(server.seen()).To(ContainElement(HaveField("URL.RawQuery", "continue=2&limit=500&timeout=2m0s")))
			g.Expect(s.Save(filepath.Join(dir, "scenario.yaml"))).To(Succeed())
			objects, err := os.ReadFile(filepath.Join(dir, "objects.yaml"))
			g.Expect(strings.Count(string(objects), "kind: StarRocksCluster"), err).To(Equal(5))
		})
	}
}

func TestAKindThatCannotBeListedStopsOnlyAProductThatNeedsIt(t *testing.T) {
	sets := listedKind{group: "sets.example.com", kind: "Set", resource: "sets", refusal: deadWebhook}
	hiddenSets := listedKind{group: "sets.example.com", kind: "Set", resource: "sets", groupRefusal: deadWebhook}
	widgets := listedKind{group: "example.com", kind: "Widget", resource: "widgets", items: []string{`{"metadata":{"name":"w","namespace":"shop"}}`}}
	clusters := listedClusters(1)
	brokenClusters, forbiddenClusters := clusters, clusters
	brokenClusters.refusal, forbiddenClusters.refusal = deadWebhook, notAllowed
	for name, c := range map[string]struct {
		kinds         []listedKind
		note, failure string
	}{
		"unrelated":               {kinds: []listedKind{clusters, sets}, note: "listing sets.sets.example.com: .*conversion webhook"},
		"unrelated group":         {kinds: []listedKind{clusters, hiddenSets}, note: "listing the kinds of sets.example.com/v1"},
		"unrelated to an unknown": {kinds: []listedKind{widgets, sets}, note: "listing sets"},
		"owner of other pods":     {kinds: []listedKind{clusters, sets, listedPod("shop", "web")}, note: "listing sets"},
		"owner of pods elsewhere": {kinds: []listedKind{clusters, sets, listedPod("other", "fe")}, note: "listing sets"},
		"forbidden":               {kinds: []listedKind{clusters, {kind: "Secret", resource: "secrets", refusal: notAllowed}}, note: "may not list secrets"},
		"owner of its pods":       {kinds: []listedKind{clusters, sets, listedPod("shop", "fe")}, failure: "listing sets.* starrocks needs"},
		"group of that owner":     {kinds: []listedKind{clusters, hiddenSets, listedPod("shop", "fe")}, failure: "kinds of sets.* starrocks needs"},
		"its own, beside others":  {kinds: []listedKind{brokenClusters, widgets}, failure: "listing starrocksclusters.* starrocks needs"},
		"its own, forbidden":      {kinds: []listedKind{forbiddenClusters}, failure: "may not list starrocksclusters"},
		"built in":                {kinds: []listedKind{clusters, {kind: "Pod", resource: "pods", refusal: deadWebhook}}, failure: "listing pods"},
		"built-in group":          {kinds: []listedKind{clusters, {group: "apps", groupRefusal: deadWebhook}}, failure: "kinds of apps/v1"},
		"another kind of its group": {
			kinds:   []listedKind{clusters, {group: "starrocks.com", kind: "Backup", resource: "backups", refusal: deadWebhook}},
			failure: "listing backups.* starrocks needs",
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			s, err := readLive(t, startListServer(t, c.kinds...))
			if c.failure != "" {
				g.Expect(err).To(MatchError(MatchRegexp(c.failure)))
			} else {
				g.Expect(s.Notes(), err).To(ContainElement(MatchRegexp(c.note)))
			}
		})
	}
}

func TestAnOIDCTokenIsRenewedAndSaved(t *testing.T) {
	for name, connect := range map[string]func(kubeconfig string) error{
		"import": func(kubeconfig string) error {
			_, err := harness.Fleet{Kubeconfig: kubeconfig, Context: "live"}.Scenario(t.Context())
			return err
		},
		"attach": func(kubeconfig string) error {
			config, err := attach.Load(kubeconfig)
			if err != nil {
				return err
			}
			_, err = discovery.NewDiscoveryClientForConfigOrDie(config).ServerGroups()
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			server := startListServer(t, listedClusters(1))
			kubeconfig := server.kubeconfig(t, expiredToken)
			g.Expect(connect(kubeconfig)).To(Succeed())
			g.Expect(server.seen()).To(HaveEach(And(
				HaveField("Method", http.MethodGet),
				HaveField("Header", HaveKeyWithValue("Authorization", []string{"Bearer " + validToken})))))
			g.Expect(os.ReadFile(kubeconfig)).To(ContainSubstring("refresh-token: second"))
		})
	}
}
