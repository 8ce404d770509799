package partition_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/internal/input"
)

// twice returns some objects for the cluster x/a, and again for y/b. They have NS and NAME in place of those.
func twice(objects ...string) []string {
	var both []string
	for _, names := range []*strings.Replacer{strings.NewReplacer("NS", "x", "NAME", "a"), strings.NewReplacer("NS", "y", "NAME", "b")} {
		for _, o := range objects {
			both = append(both, names.Replace(o))
		}
	}
	return both
}

func TestWhatHasTheSameShape(t *testing.T) {
	plain, long := db("NS/NAME", ""), strings.Repeat("n", 40)
	made := func(kind, fields string) string { return ownedBy("DB", "NAME", builtIn(kind, "NS/NAME-fe", fields)) }
	for name, c := range map[string]struct {
		objects []string
		same    bool
	}{
		"other names":                {twice(plain), true},
		"one namespace":              {[]string{db("x/a", ""), db("x/b", "")}, true},
		"keys in another order":      {[]string{db("x/a", "i: 1, j: 2"), db("y/b", "j: 2, i: 1")}, true},
		"what the server set":        {[]string{db("x/a", ""), withMetadata("uid: u, generation: 4", db("y/b", ""))}, true},
		"equal Secrets":              {twice(db("NS/NAME", "secretName: NAME-login"), builtIn("Secret", "NS/NAME-login", "stringData: {k: v}")), true},
		"a reference with namespace": {twice(db("NS/NAME", "ref: {name: s, namespace: NS}"), builtIn("Secret", "NS/s", "")), true},
		"what the operator named":    {twice(plain, made("StatefulSet", "spec: {host: NAME-fe.NS.svc}")), true},
		"the UIDs of owners": {[]string{
			db("x/a", ""), ownedBy("DB", "a", builtIn("Service", "x/a", "")), db("x/bb", ""), ownedBy("DB", "bb", builtIn("Service", "x/bb", "")),
		}, true},
		"long names of one length": {[]string{db("x/a"+long, ""), db("x/b"+long, "")}, true},

		"a number":                   {[]string{db("x/a", "i: 1"), db("y/b", "i: 2")}, false},
		"a number and a string":      {[]string{db("x/a", "i: 1"), db("y/b", `i: "1"`)}, false},
		"a list in another order":    {[]string{db("x/a", "l: [1, 2]"), db("y/b", "l: [2, 1]")}, false},
		"a kind":                     {[]string{db("x/a", ""), resource("Warehouse", "y/b", "")}, false},
		"a label":                    {twice(withMetadata("labels: {tier: NAME}", plain)), false},
		"an annotation":              {[]string{db("x/a", ""), withMetadata("annotations: {paused: p}", db("y/b", ""))}, false},
		"a value that is the name":   {twice(db("NS/NAME", "className: NAME")), false},
		"a value that is a Secret's": {twice(db("NS/NAME", "mode: NAME-s"), builtIn("Secret", "NS/NAME-s", "")), false},
		"a Secret's content":         {twice(db("NS/NAME", "secret: s"), builtIn("Secret", "NS/s", "stringData: {k: NAME}")), false},
		"a ConfigMap's content":      {twice(plain, made("ConfigMap", "data: {k: NAME}")), false},
		"a Secret that one lacks":    {append(twice(db("NS/NAME", "secret: s")), builtIn("Secret", "x/s", "")), false},
		"an image":                   {twice(plain, made("StatefulSet", "spec: {image: repo/NAME}")), false},
		"a hash":                     {twice(plain, made("StatefulSet", "spec: {hash: 12NAME34}")), false},
		"a dot":                      {[]string{db("x/a", ""), db("y/b.c", "")}, false},
		"a digit at the start":       {[]string{db("x/a", ""), db("y/1b", "")}, false},
		"long names of two lengths":  {[]string{db("x/a"+long, ""), db("x/bb"+long, "")}, false},
		"a template beside one":      {append(twice(plain), resource("Template", "x/t", "")), false},
		"a template that names one":  {append(twice(plain), resource("Template", "z/t", "match: {app: b}")), false},
	} {
		t.Run(name, func(t *testing.T) {
			part := fleet(t, c.objects...).Select(1, 1, true)
			NewWithT(t).Expect(len(part.Played) == 1).To(Equal(c.same), "%v", part.Played)
		})
	}
}

func TestUnreadyPodsArePartOfAShape(t *testing.T) {
	g := NewWithT(t)
	f := fleet(t, twice(db("NS/NAME", ""), ownedBy("DB", "NAME", builtIn("StatefulSet", "NS/NAME-fe", "")))...)
	f.Unready = []string{"x/a-fe-0", "y/b-fe-1"}
	g.Expect(f.Select(1, 1, true).Played).To(HaveLen(2))
	f.Unready = []string{"x/a-fe-0", "y/b-fe-0"}
	g.Expect(f.Select(1, 1, true)).To(And(HaveField("Played", ConsistOf("x/a")), HaveField("Unready", ConsistOf("x/a-fe-0"))))
}

func TestANamespaceThatAReleaseNamesIsPlayed(t *testing.T) {
	f := fleet(t, db("x/a", ""), db("y/a", ""), db("z/a", ""))
	f.Releases = []*input.Document{parse(t, builtIn("Pod", "ops/operator", `spec: {args: ["--deny=w,z"]}`))[0].Document}
	NewWithT(t).Expect(f.Select(1, 1, true).Played).To(ConsistOf("x/a", "z/a"))
}

func TestAClusterThatAReleaseNamesInAnyWayIsPlayed(t *testing.T) {
	for _, object := range []string{builtIn("ConfigMap", "ops/c", "data: {beta: legacy}"), builtIn("Secret", "ops/s", "data: {legacy: YmV0YQ==}")} {
		f := fleet(t, db("x/alpha", ""), db("x/beta", ""))
		f.Releases = []*input.Document{parse(t, object)[0].Document}
		NewWithT(t).Expect(f.Select(1, 1, true).Played).To(HaveLen(2), object)
	}
}

func TestClassesThatAreNamedAfterClustersSetThemApart(t *testing.T) {
	objects := twice(db("NS/NAME", "serviceAccountName: NAME, storageClassName: NAME"), builtIn("ServiceAccount", "NS/NAME", ""),
		"{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: NAME}}")
	NewWithT(t).Expect(fleet(t, objects...).Select(1, 1, true).Played).To(HaveLen(2))
}

func TestTheLongestNameStandsForItsShape(t *testing.T) {
	part := fleet(t, db("wide/a", ""), db("x/bb", ""), db("yy/cc", ""), db("zz/cc", "")).Select(1, 1, true)
	NewWithT(t).Expect(part.StandFor).To(Equal(map[string][]string{"yy/cc": {"wide/a", "x/bb", "zz/cc"}}))
}

func TestEachClusterOfAGroupStandsForItsCounterpart(t *testing.T) {
	part := fleet(t, twice(db("NS/NAME", ""), resource("Warehouse", "NS/wNAME", "cluster: NAME"))...).Select(1, 1, true)
	NewWithT(t).Expect(part.StandFor).To(Equal(map[string][]string{"x/a": {"y/b"}, "x/wa": {"y/wb"}}))
}

// manyTenants has 20 shapes. All tenants are in one namespace and share a Secret, which is the hardest case for an index.
func manyTenants(count int) []string {
	objects := []string{builtIn("Secret", "x/s", "")}
	for i := range count {
		name := fmt.Sprint("db-", i)
		objects = append(objects, db("x/"+name, fmt.Sprint("secret: s, size: ", i%20)), ownedBy("DB", name, builtIn("StatefulSet", "x/"+name+"-fe", "")))
	}
	return objects
}

func TestShapesAreDealtToShards(t *testing.T) {
	g, f := NewWithT(t), fleet(t, manyTenants(1000)...)
	for shard := 1; shard <= 4; shard++ {
		part := f.Select(shard, 4, true)
		g.Expect(part.Clusters).To(Equal(1000))
		g.Expect(part.Played).To(HaveLen(5))
		g.Expect(part.StandFor).To(And(HaveLen(5), HaveEach(HaveLen(49))))
	}
}

func BenchmarkSelect(b *testing.B) {
	for _, count := range []int{1000, 10000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			f := fleet(b, manyTenants(count)...)
			for b.Loop() {
				f.Select(1, 1, true)
			}
		})
	}
}
