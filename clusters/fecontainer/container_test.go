//go:build live

package fecontainer_test

import (
	"os"
	"os/exec"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/clusters/fecontainer"
)

func TestContractInContainer(t *testing.T) {
	image := os.Getenv("ROLLDRILL_FE_IMAGE")
	if image == "" {
		t.Skip("ROLLDRILL_FE_IMAGE names no local image; hack/with-docker.sh makes one")
	}
	g := NewWithT(t)
	g.Expect(fecontainer.Check(t.Context())).To(Succeed())
	g.Expect(exec.Command("docker", "image", "inspect", image).Run()).To(Succeed(), "tests pull no image")
	running := func() ([]byte, error) {
		return exec.Command("docker", "ps", "--all", "--filter", "ancestor="+image, "--format", "{{.Ports}}").Output()
	}

	container, err := fecontainer.Start(t.Context(), image)
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() {
		g.Expect(container.Stop()).To(Succeed())
		g.Expect(running()).NotTo(ContainSubstring(container.Addr))
	})
	g.Expect(running()).To(And(ContainSubstring(container.Addr+"->9030"), Not(ContainSubstring("0.0.0.0"))))
	contract(t, container.Addr, container.URL)
}
