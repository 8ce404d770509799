//go:build real

package scenarios_test

import (
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/rolldrill/rolldrill/harness"
	. "github.com/rolldrill/rolldrill/harness/matchers"
)

// TestPrometheus holds rolldrill to what prometheus-operator v0.93.1 to v0.94.2 was measured to do.
func TestPrometheus(t *testing.T) {
	pods := func(clusters ...string) (names []string) {
		for _, c := range clusters {
			names = append(names, "alertmanager-"+c+"-0", "alertmanager-"+c+"-1", "alertmanager-"+c+"-2")
		}
		return names
	}
	for _, c := range []struct {
		name, file, manifests string
		want                  types.GomegaMatcher
	}{
		{"P1 and P2, paused", "upgrade", "", And(
			Restart(pods("a", "b")...), violation("no-overlap", "2 clusters roll at once"), Uphold("paused-untouched"), Uphold("max-unavailable"),
			violation("no-restart", "default/c alertmanager: left owing a restart"),
			causedBy("containers[alertmanager].image"), causedBy("labels[app.kubernetes.io/version]"),
			causedBy("containers[config-reloader].image"), causedBy("initContainers[init-config-reloader].image"))},
		{"P2 resumed", "staged-upgrade", "", And(Pass(), Restart(pods("a", "b", "c")...))},
		{"P3 pinned", "pinned-upgrade", "", And(Pass(), Restart())},
		{"no AlertmanagerConfig CRD", "pinned-upgrade", "example/rbac/prometheus-operator,example/prometheus-operator-crd/*_alertmanagers.yaml", BeInconclusive()},
	} {
		t.Run(c.name, func(t *testing.T) {
			g := NewWithT(t)
			s, err := harness.Load("prometheus/" + c.file + ".yaml")
			g.Expect(err).NotTo(HaveOccurred())
			options := harness.Options{Progress: func(line string) {
				if !strings.HasPrefix(line, " ") {
					t.Log(line)
				}
			}}
			if c.manifests != "" {
				s.Releases["old"] += "?manifests=" + c.manifests
				options.Patience = 10 * time.Second
			}
			run, err := harness.Run(t.Context(), s, options)
			g.Expect(run, err).To(c.want, run.String)
			g.Expect(run.Doubts == nil).To(Equal(c.manifests == ""), run.String)
		})
	}
}
