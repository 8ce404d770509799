package shard_test

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/cmd/rolldrill/internal/batch/shard"
	"github.com/rolldrill/rolldrill/hack/mutate"
)

// FuzzRecords gives a record a folder with no trace. It is refused, or else vouches for none.
func FuzzRecords(f *testing.F) {
	mutate.AddBytes(f, 300,
		`{"format":"rolldrill/shard","version":1,"shard":2,"shards":3,"inputs":{"fleet":"ab"},"trace":"cd"}`,
		`{"format":"rolldrill/shard","version":1,"shard":1,"shards":9223372036854775807,"inputs":{"fleet":"ab"},"empty":true}`,
		`{"format":"rolldrill/shard","version":1,"shard":1,"shards":1,"inputs":{"fleet":"ab"},"empty":true,"trace":"cd"}`)
	f.Fuzz(func(t *testing.T, text []byte) {
		g, dir := NewWithT(t), t.TempDir()
		g.Expect(os.WriteFile(filepath.Join(dir, "shard.json"), text, 0o600)).To(Succeed())
		set, err := shard.Open([]string{dir})
		if err != nil {
			g.Expect(err).To(MatchError(ContainSubstring(filepath.Join(dir, "shard.json"))))
			return
		}
		g.Expect(set.Complete() == nil).To(Equal(set[0].Shards == 1))
		g.Expect(set[0].TracePath()).Error().To(HaveOccurred())
		g.Expect(set[0].Empty && set[0].Trace != "").To(BeFalse(), "a merge would skip a shard that was played")
	})
}
