package binaries

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"
)

func emptyCache(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	t.Setenv("ROLLDRILL_CACHE", dir)
	t.Setenv("ROLLDRILL_BINARIES", "")
	t.Setenv("ROLLDRILL_KUBERNETES", "")
	return dir
}

func quiet(string) {}

func writePrograms(dir string) error {
	for _, name := range programs {
		if err := os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\necho Kubernetes v1.33.4\n"), 0o755); err != nil {
			return err
		}
	}
	return nil
}

func TestCacheIsFilledOnceAndRepaired(t *testing.T) {
	g := NewWithT(t)
	emptyCache(t)
	var fetches atomic.Int32
	sources := []source{
		{"broken", func(context.Context, string, string, string) error { return errors.New("no luck") }},
		{"working", func(_ context.Context, _, dir, _ string) error { fetches.Add(1); return writePrograms(dir) }},
	}
	dirs, errs := make([]string, 8), make([]error, 8)
	var all sync.WaitGroup
	for i := range dirs {
		all.Go(func() { dirs[i], errs[i] = Request{Version: "1.33"}.find(t.Context(), quiet, sources) })
	}
	all.Wait()
	g.Expect(errors.Join(errs...)).To(Succeed())
	g.Expect(dirs).To(HaveEach(ContainSubstring("kubernetes-1.33-")))
	g.Expect(fetches.Load()).To(BeEquivalentTo(1))

	g.Expect(os.Truncate(filepath.Join(dirs[0], etcd), 3)).To(Succeed())
	g.Expect(Request{Version: "1.33"}.find(t.Context(), quiet, sources)).To(Equal(dirs[0]))
	g.Expect(fetches.Load()).To(BeEquivalentTo(2))
}

func TestEverySourceSaysWhyItFailed(t *testing.T) {
	g := NewWithT(t)
	cache := emptyCache(t)
	t.Setenv("PATH", t.TempDir())
	_, err := Request{}.find(t.Context(), quiet, []source{{"conda-forge", fromConda}, {"Go modules", fromModules}})
	g.Expect(err).To(MatchError(And(ContainSubstring("none of micromamba"), ContainSubstring("Go modules: go mod download"), ContainSubstring("ROLLDRILL_BINARIES"))))
	g.Expect(filepath.Glob(cache + "/*")).To(ConsistOf(HaveSuffix(".lock")))
}

func TestNamedFolder(t *testing.T) {
	g := NewWithT(t)
	emptyCache(t)
	dir := t.TempDir()
	g.Expect(Request{Dir: dir}.Validate()).To(MatchError(ContainSubstring("no executable etcd, kube-apiserver, kube-controller-manager")))
	g.Expect(writePrograms(dir)).To(Succeed())
	g.Expect(Request{Dir: dir, Version: "1.33"}.find(t.Context(), quiet, nil)).To(Equal(dir))
	g.Expect(Request{Dir: dir, Version: "1.3"}.Validate()).To(MatchError(ContainSubstring("holds Kubernetes v1.33.4, not 1.3")))
	g.Expect(Request{Version: "latest"}.Validate()).To(MatchError(ContainSubstring(`"latest"`)))
}

func TestDownloadsAreChecksummed(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the servers are published for Linux only")
	}
	g := NewWithT(t)
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	files := tar.NewWriter(zipped)
	g.Expect(files.WriteHeader(&tar.Header{Name: "release/etcd", Size: 5})).To(Succeed())
	g.Expect(files.Write([]byte("store"))).To(Equal(5))
	g.Expect(files.Close()).To(Succeed())
	g.Expect(zipped.Close()).To(Succeed())

	bin := "/k8s/v1.33.9/bin/linux/" + runtime.GOARCH + "/"
	tarball := "etcd-" + etcdVersion + "-linux-" + runtime.GOARCH + ".tar.gz"
	site := map[string]string{
		"/k8s/stable-1.33.txt":                 "v1.33.9\n",
		"/etcd/" + etcdVersion + "/" + tarball: archive.String(),
		"/etcd/" + etcdVersion + "/SHA256SUMS": fmt.Sprintf("00  other.zip\n%x  %s\n", sha256.Sum256(archive.Bytes()), tarball),
	}
	for _, name := range []string{apiServer, controllerManager} {
		site[bin+name], site[bin+name+".sha256"] = name, fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = w.Write([]byte(site[r.URL.Path])) }))
	defer server.Close()
	sites, dir := releaseSites{server.URL + "/k8s", server.URL + "/etcd"}, t.TempDir()

	g.Expect(sites.fetch(t.Context(), "1.33", dir, "")).To(Succeed())
	g.Expect(os.ReadFile(filepath.Join(dir, etcd))).To(BeEquivalentTo("store"))
	g.Expect(os.ReadFile(filepath.Join(dir, controllerManager))).To(BeEquivalentTo(controllerManager))

	site[bin+apiServer] = "tampered"
	g.Expect(sites.fetch(t.Context(), "1.33", dir, "")).To(MatchError(ContainSubstring("does not match its checksum")))
}
