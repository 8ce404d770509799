package kind

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	. "github.com/onsi/gomega"
)

// refusingDocker is a client whose engine makes containers, but will not run them.
const refusingDocker = `#!/bin/sh
here=${0%/*}
echo "$*" >>"$here/calls"
case $1 in
save) cp "$here/image.tar" "$3" ;;
network) [ "$2" != ls ] || echo 1234 ;;
run) echo "$3" >>"$here/nodes"; echo "privileged containers are refused" >&2; exit 125 ;;
ps) cat "$here/nodes" 2>/dev/null ;;
rm) rm "$here/nodes" ;;
info) echo '{}' ;;
esac
exit 0
`

func withDocker(t *testing.T) (dir string) {
	dir = t.TempDir()
	g := NewWithT(t)
	g.Expect(os.WriteFile(filepath.Join(dir, "docker"), []byte(refusingDocker), 0o700)).To(Succeed())
	image, err := random.Image(64, 1)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(tarball.WriteToFile(filepath.Join(dir, "image.tar"), name.MustParseReference("local:1"), image)).To(Succeed())
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	return dir
}

func TestAClusterThatCannotBootLeavesNothingBehind(t *testing.T) {
	g, dir, scratch := NewWithT(t), withDocker(t), t.TempDir()
	t.Setenv("TMPDIR", scratch)
	t.Setenv("KUBECONFIG", filepath.Join(scratch, "ambient"))
	_, _, err := Options{Nodes: 3}.Start(t.Context(), "1.34.3", func(string) {})
	g.Expect(err).To(MatchError(ContainSubstring("privileged containers are refused")))
	g.Expect(os.ReadFile(filepath.Join(dir, "calls"))).To(And(
		MatchRegexp(`run --name rolldrill-\w+-worker2 .* kindest/node:v1.34.3`), ContainSubstring("rm -f -v rolldrill-")))
	g.Expect(os.ReadDir(scratch)).To(BeEmpty())
}

func TestAnImageIsLoadedUnderTheNamesThatPodsUse(t *testing.T) {
	g := NewWithT(t)
	archives, err := Options{Load: []string{"local:1=starrocks/fe-ubuntu:3.3.0,starrocks/be-ubuntu:3.3.0"}}.save(t.Context(), withDocker(t))
	g.Expect(archives, err).To(HaveLen(1))
	g.Expect(tarball.LoadManifest(func() (io.ReadCloser, error) { return os.Open(archives[0]) })).To(
		ConsistOf(HaveField("RepoTags", ConsistOf("starrocks/fe-ubuntu:3.3.0", "starrocks/be-ubuntu:3.3.0"))))
}
