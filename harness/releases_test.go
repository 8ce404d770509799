package harness_test

import (
	"archive/tar"
	"bytes"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/clusters/images"
	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/internal/release"
)

const role = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: operator}}"

func load(t *testing.T, ref string) (*release.Release, string) {
	t.Helper()
	var problems input.Problems
	r := release.Loader{Context: t.Context(), Progress: func(string) {}, Problems: &problems, Images: images.Extract}.Load(ref, "here")
	return r, strings.Join(problems, "\n")
}

// says runs a release's program.
func says(t *testing.T, ref string) string {
	t.Helper()
	r, problems := load(t, ref)
	if problems != "" {
		t.Fatal(problems)
	}
	out, err := exec.Command(r.Program).CombinedOutput()
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(string(out))
}

func refusal(t *testing.T, ref string) string {
	_, problems := load(t, ref)
	return problems
}

func TestGitRelease(t *testing.T) {
	t.Setenv("ROLLDRILL_CACHE", t.TempDir())
	g, repo := NewWithT(t), t.TempDir()
	git := func(args ...string) string {
		out, err := exec.Command("git", append([]string{"-C", repo, "-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...).CombinedOutput()
		g.Expect(err).NotTo(HaveOccurred(), string(out))
		return string(out)
	}
	program := func(word string) {
		write(t, repo+"/cmd/main.go", "package main\nvar linked string\nfunc main() { println(\""+word+"\", linked) }\n")
	}
	write(t, repo+"/go.mod", "module example.com/operator\ngo 1.21\n")
	write(t, repo+"/deploy/role.yaml", role)
	program("first")
	git("init")
	git("add", ".")
	git("commit", "-m", "first")
	git("tag", "-a", "v1", "-m", "v1")
	program("second")
	git("commit", "-am", "second")
	program("uncommitted")
	before := git("status", "--porcelain")

	g.Expect(says(t, "git:"+repo+"@v1")).To(Equal("first"))
	g.Expect(says(t, "git:"+repo+"@HEAD?ldflags=-X main.linked=yes")).To(Equal("second yes"))
	g.Expect(says(t, "git:file://"+repo+"@v1?package=cmd&manifests=deploy/*.yaml")).To(Equal("first"))
	g.Expect(git("status", "--porcelain")).To(Equal(before))

	cached, _ := load(t, "git:"+repo+"@v1")
	g.Expect(os.Truncate(cached.Program, 10)).To(Succeed())
	g.Expect(says(t, "git:"+repo+"@v1")).To(Equal("first"), "a damaged entry is built again")
	git("commit", "-am", "third")
	g.Expect(says(t, "git:"+repo+"@HEAD?ldflags=-X main.linked=yes")).To(Equal("uncommitted yes"), "a branch that has moved is built again")

	for ref, want := range map[string]string{
		"git:" + repo + "@v9": `no revision "v9"`, "git:" + repo: "want git:REPO@REV", "git:" + repo + "@v1?pakage=x": `"package"`,
		"git:" + repo + "@v1?manifests=../x": "nothing at", "git:--upload-pack=x@v1": "want git:REPO@REV", "gti:x@y": `"git"`,
	} {
		g.Expect(refusal(t, ref)).To(ContainSubstring(want))
	}
}

func image(t *testing.T) v1.Image {
	t.Helper()
	var files bytes.Buffer
	archive := tar.NewWriter(&files)
	for name, content := range map[string]string{"opt/real": "#!/bin/sh\necho entrypoint\n", "other": "#!/bin/sh\necho other\n", "manifests/role.yaml": role} {
		_ = archive.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(content))})
		_, _ = archive.Write([]byte(content))
	}
	_ = archive.WriteHeader(&tar.Header{Name: "usr/bin/operator", Typeflag: tar.TypeSymlink, Linkname: "/opt/real"})
	_ = archive.Close()
	built, err := mutate.AppendLayers(empty.Image, static.NewLayer(files.Bytes(), types.DockerUncompressedLayer))
	if err == nil {
		built, err = mutate.Config(built, v1.Config{Entrypoint: []string{"operator"}})
	}
	if err != nil {
		t.Fatal(err)
	}
	return built
}

// published puts the image in a registry on loopback.
func published(t *testing.T) name.Reference {
	t.Helper()
	t.Setenv("ROLLDRILL_CACHE", t.TempDir())
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	t.Cleanup(server.Close)
	ref, err := name.ParseReference(server.Listener.Addr().String() + "/operator:v1")
	if err == nil {
		err = remote.Write(ref, image(t))
	}
	if err != nil {
		t.Fatal(err)
	}
	return ref
}

func TestImageRelease(t *testing.T) {
	g, ref, dir := NewWithT(t), published(t), t.TempDir()
	oci, err := layout.Write(dir+"/oci", empty.Index)
	g.Expect(oci.AppendImage(image(t)), err).To(Succeed())
	g.Expect(exec.Command("tar", "-C", dir+"/oci", "-cf", dir+"/oci.tar", ".").Run()).To(Succeed())
	g.Expect(tarball.WriteToFile(dir+"/saved.tar", ref, image(t))).To(Succeed())
	for _, where := range []string{ref.String(), dir + "/oci", dir + "/oci.tar", dir + "/saved.tar"} {
		t.Setenv("ROLLDRILL_CACHE", t.TempDir())
		g.Expect(says(t, "image:"+where)).To(Equal("entrypoint"), where)
	}
	g.Expect(says(t, "image:"+ref.String()+"?binary=/other&manifests="+write(t, dir+"/role.yaml", role))).To(Equal("other"))
	g.Expect(refusal(t, "image:"+ref.String()+"?binary=/absent")).To(ContainSubstring("no file /absent"))
	g.Expect(refusal(t, "image:"+ref.String()+"0")).To(ContainSubstring("UNKNOWN"))
	g.Expect(refusal(t, "image:"+dir+"/role.yaml")).To(ContainSubstring("no image archive"))
}

func TestHelmRelease(t *testing.T) {
	if _, err := exec.LookPath("helm"); err != nil {
		t.Skip("helm is not on PATH; .ci/run installs it")
	}
	g, ref, chart := NewWithT(t), published(t), t.TempDir()
	write(t, filepath.Join(chart, "Chart.yaml"), "{apiVersion: v2, name: operator, version: 1.0.0}")
	write(t, filepath.Join(chart, "values.yaml"), "{csi: true, image: '"+ref.String()+"'}")
	write(t, filepath.Join(chart, "templates/all.yaml"), `
{apiVersion: apps/v1, kind: Deployment, metadata: {name: operator}, spec: {template: {spec: {containers: [{name: operator, image: "{{ .Values.image }}", command: [/other]}]}}}}
{{- if .Values.csi }}
---
{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: csi}}
---
{apiVersion: v1, kind: Secret, metadata: {name: hooked, annotations: {helm.sh/hook: pre-install}}}
{{- end }}`)
	g.Expect(says(t, "helm:"+chart)).To(Equal("other"))
	old, _ := load(t, "helm:"+chart+"?namespace=system")
	next, _ := load(t, "helm:"+chart+"?namespace=system&values="+write(t, t.TempDir()+"/values.yaml", "csi: false"))
	g.Expect(old.Pod.Namespace).To(Equal("system"))
	g.Expect(old.Manifests).To(ConsistOf(HaveField("Name", "csi"), HaveField("Name", "hooked")))
	g.Expect(next.Manifests).To(BeEmpty())
}
