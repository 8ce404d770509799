package partition_test

import (
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/hack/mutate"
	"github.com/rolldrill/rolldrill/harness/internal/input"
)

func FuzzShards(f *testing.F) {
	mutate.AddStrings(f, 300, strings.Join([]string{
		db("x/a", "secretName: a-login, peer: b-fe.y.svc"), db("y/b", "ref: {name: s, namespace: y}"), db("z/c", "size: 1"), db("z/d", "size: 1"),
		builtIn("Secret", "x/a-login", "stringData: {k: v}"), ownedBy("DB", "b", builtIn("Service", "y/b-fe", "")), resource("GlobalDB", "g", ""),
	}, "\n---\n"))
	f.Fuzz(func(t *testing.T, text string) {
		var problems input.Problems
		if input.ParseManifests("fleet.yaml", []byte(text+"\n"), &problems) == nil || problems != nil {
			return
		}
		whole := fleet(t, text+"\n")
		var covered []string
		for shard := 1; shard <= 2; shard++ {
			part := whole.Select(shard, 2, true)
			covered = append(covered, part.Played...)
			for _, others := range part.StandFor {
				covered = append(covered, others...)
			}
		}
		slices.Sort(covered)
		NewWithT(t).Expect(slices.Compact(covered)).To(ConsistOf(slices.Compact(slices.Sorted(slices.Values(whole.Select(1, 1, false).Played)))))
	})
}
