package envtest

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"
)

func TestAReplayGivesEachKeyTheRevisionThatItHad(t *testing.T) {
	g := NewWithT(t)
	var read contents
	// The keys are "a", "b" and "c".
	g.Expect(json.Unmarshal([]byte(`{"header": {"revision": "6"}, "kvs": [
		{"key": "YQ==", "mod_revision": "5"}, {"key": "Yg==", "mod_revision": "2"}, {"key": "Yw==", "mod_revision": "5"}]}`), &read)).To(Succeed())

	written := map[int][]string{}
	for i, transaction := range byRevision(read) {
		for _, r := range transaction {
			written[i+2] = append(written[i+2], string(r.Key))
		}
	}
	g.Expect(written).To(Equal(map[int][]string{2: {"b"}, 3: {"/filler"}, 4: {"/filler"}, 5: {"a", "c"}, 6: {"/filler"}}))
}
