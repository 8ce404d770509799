package noise_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/hack/mutate"
	"github.com/rolldrill/rolldrill/harness/internal/noise"
)

// FuzzNoise takes a cluster's name, its value and those of two twins, each on a line.
func FuzzNoise(f *testing.F) {
	const texts = `my-db
{"a":"my_db on node-1 at 2020-01-01T00:00:00Z id=x7k2p [masked 1a2b3c4d]","k-x7k2p":[1,"b"]}
{"a":"my-db on node-2 at 2026-01-01T00:00:00Z id=b9w4z [masked 2a2b3c4d]","k-b9w4z":["b",2]}
{"a":"my-db on node-2 at 2026-01-01T00:00:01Z id=q5+/= [masked 3a2b3c4d]","k-q5m8n":[3,"b"]}`
	mutate.AddStrings(f, 300, texts, strings.Replace(texts, "my-db", "my(-db", 1))
	f.Fuzz(func(t *testing.T, text string) {
		g := NewWithT(t)
		// These come out of JSON, which has only valid text.
		lines := strings.Split(strings.ToValidUTF8(text, "")+"\n\n\n", "\n")
		name, own, twin, second := lines[0], lines[1], lines[2], lines[3]
		filter := noise.NewFilter(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), []string{"node-1", "node-2"}, []string{name, "shop"})
		filter.Matches(own, twin, second)
		g.Expect(string(noise.Rename(map[string]string{name: name})([]byte(own)))).To(Equal(own))
		if json.Valid([]byte(own)) && json.Valid([]byte(twin)) && json.Valid([]byte(second)) {
			g.Expect(json.Valid(filter.Remove([]byte(own), []byte(twin), []byte(second)))).To(BeTrue())
		}
	})
}
