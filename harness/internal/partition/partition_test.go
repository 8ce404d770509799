package partition_test

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/internal/partition"
)

// resource returns a custom resource. Its address is namespace/name, or a name alone.
func resource(kind, address, spec string) string {
	return fmt.Sprintf("{apiVersion: example.com/v1, kind: %s, metadata: {%s}, spec: {%s}}", kind, metadata(address), spec)
}

func db(address, spec string) string { return resource("DB", address, spec) }

func builtIn(kind, address, fields string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: %s, metadata: {%s}, %s}", kind, metadata(address), fields)
}

func metadata(address string) string {
	namespace, name, found := strings.Cut(address, "/")
	if !found {
		return "name: " + address
	}
	return "namespace: " + namespace + ", name: " + name
}

func withMetadata(field, object string) string {
	return strings.Replace(object, "metadata: {", "metadata: {"+field+", ", 1)
}

func ownedBy(kind, name, object string) string {
	return withMetadata(fmt.Sprintf("ownerReferences: [{kind: %s, name: %s, uid: u%d}]", kind, name, len(object)), object)
}

func parse(t testing.TB, objects ...string) []input.Manifest {
	t.Helper()
	var problems input.Problems
	manifests := input.ParseManifests("fleet.yaml", []byte(strings.Join(objects, "\n---\n")), &problems)
	if problems != nil {
		t.Fatal(problems)
	}
	return manifests
}

func fleet(t testing.TB, objects ...string) partition.Fleet {
	t.Helper()
	return partition.Fleet{
		Objects: parse(t, objects...), Resources: []string{"DB", "Warehouse", "GlobalDB"},
		ClusterScoped: func(m input.Manifest) bool { return strings.HasPrefix(m.GVK.Kind, "Global") },
	}
}

// kept names the objects of one of two shards.
func kept(f partition.Fleet, shard int) []string {
	var names []string
	for i, keep := range f.Select(shard, 2, false).Keep {
		if keep {
			names = append(names, f.Objects[i].Name)
		}
	}
	return names
}

func TestEachClusterIsInOneShardWhateverTheOrder(t *testing.T) {
	g := NewWithT(t)
	objects := []string{db("x/a", ""), db("x/b", ""), db("y/a", ""), db("c", ""), resource("GlobalDB", "e", ""), resource("Warehouse", "y/w", "of: a")}
	for range 2 {
		f := fleet(t, objects...)
		g.Expect(f.Select(1, 3, false).Played).To(Equal([]string{"y/a", "y/w"}))
		g.Expect(f.Select(2, 3, false).Played).To(Equal([]string{"default/c", "x/a"}))
		g.Expect(f.Select(3, 3, false).Played).To(Equal([]string{"e", "x/b"}))
		g.Expect(f.Select(3, 3, false).Clusters).To(Equal(6))
		g.Expect(f.Select(6, 1<<40, false).Played).To(BeEmpty())
		slices.Reverse(objects)
	}
}

func TestWhatStaysTogether(t *testing.T) {
	host := base64.StdEncoding.EncodeToString([]byte("b-fe.y.svc"))
	a, b := db("x/a", ""), db("y/b", "")
	for name, c := range map[string]struct {
		objects  []string
		together bool
	}{
		"strangers":                     {[]string{a, b}, false},
		"neighbours":                    {[]string{a, db("x/b", "")}, false},
		"one name in two namespaces":    {[]string{db("default/a", ""), db("y/a", "account: default, scheduler: default-scheduler")}, false},
		"a name within a longer word":   {[]string{db("x/db-1", ""), db("x/db-10", "")}, false},
		"a shared Secret":               {[]string{db("x/a", "secret: s"), db("x/b", "secret: s"), builtIn("Secret", "x/s", "")}, false},
		"a name":                        {[]string{a, db("x/b", "source: a")}, true},
		"the name of a Service":         {[]string{a, db("x/b", `url: "http://a-fe:80"`)}, true},
		"names that may clash":          {[]string{a, db("x/a-fe", "")}, true},
		"a name and a namespace":        {[]string{db("x/a", "source: {name: b, in: y}"), b}, true},
		"the default namespace":         {[]string{db("x/a", "source: {name: b, namespace: default}"), db("b", "")}, true},
		"a host":                        {[]string{db("x/a", "host: b-fe.y.svc"), b}, true},
		"a host in a ConfigMap":         {[]string{db("x/a", "config: c"), builtIn("ConfigMap", "x/c", "data: {f: host = b-fe.y}"), b}, true},
		"a host in a Secret":            {[]string{db("x/a", "secret: s"), builtIn("Secret", "x/s", "data: {f: "+host+"}"), b}, true},
		"what the other owns":           {[]string{a, ownedBy("DB", "a", builtIn("Secret", "x/s", "")), db("x/b", "secret: s")}, true},
		"a Service that the other owns": {[]string{db("x/a", "host: sql.y"), b, ownedBy("DB", "b", builtIn("Service", "y/sql", ""))}, true},
		"one owner":                     {[]string{resource("GlobalSet", "o", ""), ownedBy("GlobalSet", "o", a), ownedBy("GlobalSet", "o", b)}, true},
		"a cluster-scoped cluster":      {[]string{db("x/a", "store: e"), resource("GlobalDB", "e", "")}, true},
		"a resource about both":         {[]string{a, b, resource("Monitor", "x/m", "of: [{name: a}, {name: b, namespace: y}]")}, true},
		"a resource beside both":        {[]string{a, db("x/b", ""), resource("Backup", "x/k", "of: a")}, true},
	} {
		t.Run(name, func(t *testing.T) {
			NewWithT(t).Expect(fleet(t, c.objects...).Select(2, 2, false).Played == nil).To(Equal(c.together))
		})
	}
}

func TestAnIndivisibleFleetIsInTheFirstShard(t *testing.T) {
	f := fleet(t, db("x/a", ""), db("y/a", ""), db("z/a", ""))
	f.Indivisible = true
	NewWithT(t).Expect(f.Select(1, 2, true).Played).To(HaveLen(3))
}

func TestAShardGetsWhatItNeeds(t *testing.T) {
	g := NewWithT(t)
	f := fleet(t,
		db("x/a", "secrets: [both, first]"), ownedBy("DB", "a", builtIn("StatefulSet", "x/a-fe", "")), builtIn("Secret", "x/first", ""),
		db("x/b", "secrets: [both]"), ownedBy("DB", "b", builtIn("Pod", "x/bare", "")),
		builtIn("Secret", "x/both", ""), builtIn("StorageClass", "fast", ""), builtIn("ConfigMap", "x/unclaimed", ""),
		resource("Template", "z/template", "secret: theirs"), builtIn("Secret", "z/theirs", ""))
	f.Unready = []string{"x/a-fe-1", "x/bare", "x/stray"}
	g.Expect(kept(f, 1)).To(ConsistOf("a", "a-fe", "first", "both", "fast", "unclaimed", "template", "theirs"))
	g.Expect(kept(f, 2)).To(ConsistOf("b", "bare", "both", "fast", "unclaimed", "template", "theirs"))
	g.Expect(f.Select(1, 2, false).Unready).To(ConsistOf("x/a-fe-1", "x/stray"))
	g.Expect(f.Select(2, 2, false).Unready).To(ConsistOf("x/bare", "x/stray"))
}

func TestAResourceThatMayBeSelectedFromAnywhereIsInEveryShard(t *testing.T) {
	g := NewWithT(t)
	route := resource("Route", "x/r", "receiver: a")
	g.Expect(kept(fleet(t, db("x/a", ""), route, db("y/b", "")), 2)).To(ConsistOf("b"))
	g.Expect(kept(fleet(t, db("x/a", ""), route, db("y/b", "routeNamespaceSelector: {}")), 2)).To(ConsistOf("b", "r"))
}

func TestAClusterScopedClusterFindsItsSecretInAnyNamespace(t *testing.T) {
	f := fleet(t, db("x/a", "secret: s"), builtIn("Secret", "x/s", ""), resource("GlobalDB", "z", "secret: s"))
	NewWithT(t).Expect(kept(f, 2)).To(ConsistOf("z", "s"))
}

func TestTheDigestOfAFleet(t *testing.T) {
	g := NewWithT(t)
	digest := func(unready []string, objects ...string) string {
		f := fleet(t, objects...)
		f.Unready = unready
		return f.Digest()
	}
	secret := builtIn("Secret", "x/s", "stringData: {k: one}")
	want := digest(nil, db("x/a", "i: 1, j: two"), secret)
	g.Expect(digest(nil, secret, db("x/a", `j: "two", i: 1`))).To(Equal(want))
	g.Expect(digest(nil, db("y/a", "i: 1, j: two"), secret)).NotTo(Equal(want))
	g.Expect(digest(nil, db("x/a", "i: 1, j: two"), strings.Replace(secret, "one", "two", 1))).NotTo(Equal(want))
	g.Expect(digest([]string{"x/a-0"}, db("x/a", "i: 1, j: two"), secret)).NotTo(Equal(want))
}
