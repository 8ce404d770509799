package harness_test

import (
	"os/exec"
	"testing"

	. "github.com/onsi/gomega"
)

func TestImportsPointDown(t *testing.T) {
	const module = "github.com/rolldrill/rolldrill/"
	const world = `k8s.io/client-go/rest|rolldrill/(clusters|fakes)`
	for pattern, banned := range map[string]string{
		"harness":                    `sigs.k8s.io/kind|docker|moby/(moby|go-archive|sys)|testcontainers|onsi/|rolldrill/(cmd|scenarios|reports)`,
		"reports":                    world,
		"harness/trace":              world,
		"harness/internal/timeline":  world,
		"harness/internal/invariant": `rolldrill/(clusters|fakes)`,
		"clusters/...":               `rolldrill/harness`,
		"fakes/...":                  `rolldrill/harness`,
	} {
		deps, err := exec.Command("go", "list", "-deps", module+pattern).Output()
		NewWithT(t).Expect(string(deps), err).NotTo(MatchRegexp(banned), pattern)
	}
}
