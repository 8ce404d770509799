package envtest

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
)

// binariesWith returns a folder whose API server is a file with this content.
func binariesWith(t *testing.T, content string) string {
	dir := t.TempDir()
	NewWithT(t).Expect(os.WriteFile(filepath.Join(dir, apiServer), []byte(content), 0o755)).To(Succeed())
	return dir
}

// storeOfFolders has one record in each folder that it is asked for.
func storeOfFolders(t *testing.T) store {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var asked record
		_ = json.NewDecoder(r.Body).Decode(&asked)
		_ = json.NewEncoder(w).Encode(map[string][]record{"kvs": {{Key: asked.Key, Value: []byte("value")}}})
	}))
	t.Cleanup(server.Close)
	address, _ := url.Parse(server.URL)
	return store{address}
}

func TestAnEntryIsKeyedByAllThatWentIntoIt(t *testing.T) {
	t.Setenv("ROLLDRILL_CACHE", t.TempDir())
	g, ctx := NewWithT(t), t.Context()
	crds := CRDs{Manifests: [][]byte{[]byte("a"), []byte("b")}, FieldManager: "me"}
	findEntry(ctx, binariesWith(t, "one"), crds).fill(ctx, storeOfFolders(t))

	g.Expect(findEntry(ctx, binariesWith(t, "one"), crds).records).To(HaveLen(len(cachedFolders)))
	g.Expect(findEntry(ctx, binariesWith(t, "two"), crds).records).To(BeNil())
	for _, other := range []CRDs{{Manifests: crds.Manifests}, {Manifests: crds.Manifests[:1], FieldManager: "me"}} {
		g.Expect(findEntry(ctx, binariesWith(t, "one"), other).records).To(BeNil())
	}
}

func TestNothingIsCachedForAScript(t *testing.T) {
	t.Setenv("ROLLDRILL_CACHE", t.TempDir())
	binaries := binariesWith(t, "#!/bin/sh\n")
	findEntry(t.Context(), binaries, CRDs{}).fill(t.Context(), storeOfFolders(t))
	NewWithT(t).Expect(findEntry(t.Context(), binaries, CRDs{}).records).To(BeNil())
}

func TestADamagedEntryIsMadeAgain(t *testing.T) {
	for name, damage := range map[string]func(file, other []byte) []byte{
		"cut short": func(file, _ []byte) []byte { return file[:len(file)/2] },
		"zeroed":    func(file, _ []byte) []byte { return make([]byte, len(file)) },
		"a wrong sum": func(file, _ []byte) []byte {
			return slices.Concat(file[:len(file)-8], []byte("sum!"), file[len(file)-4:])
		},
		"someone else": func(_, other []byte) []byte { return other },
	} {
		t.Run(name, func(t *testing.T) {
			root := t.TempDir()
			t.Setenv("ROLLDRILL_CACHE", root)
			g, ctx := NewWithT(t), t.Context()
			filled := func(binaries string) (path string, content []byte) {
				entry := findEntry(ctx, binaries, CRDs{})
				g.Expect(entry.records).To(BeNil())
				entry.fill(ctx, storeOfFolders(t))
				path = filepath.Join(root, entry.name, recordsFile)
				content, err := os.ReadFile(path)
				g.Expect(err).NotTo(HaveOccurred())
				return path, content
			}
			binaries := binariesWith(t, "one")
			path, content := filled(binaries)
			_, other := filled(binariesWith(t, "two"))
			g.Expect(os.WriteFile(path, damage(content, other), 0o644)).To(Succeed())

			filled(binaries)
			g.Expect(findEntry(ctx, binaries, CRDs{}).records).To(HaveLen(len(cachedFolders)))
		})
	}
}

func TestTransactionsKeepWithinTheLimitsOfEtcd(t *testing.T) {
	small, large := record{Value: []byte("x")}, record{Value: make([]byte, maxTransactionBytes+1)}
	var sizes []int
	for _, batch := range inBatches(append(slices.Repeat([]record{small}, 130), large, small)) {
		sizes = append(sizes, len(batch))
	}
	NewWithT(t).Expect(sizes).To(Equal([]int{128, 2, 1, 1}))
}
