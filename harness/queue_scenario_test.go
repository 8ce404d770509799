//go:build live || exhaustive

package harness_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"al.essio.dev/pkg/shellescape"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/harness/result"
)

const (
	quiet = "[no-restart, converges]"
	safe  = "[quorum, max-unavailable, restart-once, converges]"
)

// A habitCase upgrades the queue operator. There is one Queue in the namespace "shop" for each habit, named after it.
type habitCase struct {
	name   string
	habits []string
	// These are YAML. steps is only the upgrade by default. objects are applied in setup, and profile is added to the profile.
	invariants, steps, objects, profile string
	// newManifests, if not nil, edits those of the second release.
	newManifests *strings.Replacer
	// wrapped starts the operator from a shell script, so that its clock cannot be moved.
	wrapped bool
	want    types.GomegaMatcher
}

// mentions matches a run whose text holds each of some parts.
func mentions(parts ...string) types.GomegaMatcher {
	var each []types.GomegaMatcher
	for _, part := range parts {
		each = append(each, ContainSubstring(part))
	}
	return WithTransform(result.Run.String, And(each...))
}

func playHabits(t *testing.T, cases []habitCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			g := NewWithT(t)
			s, err := harness.Load(c.layOut(t))
			g.Expect(err).NotTo(HaveOccurred())
			run, err := harness.Run(t.Context(), s, harness.Options{})
			g.Expect(run, err).To(c.want, run.String)
		})
	}
}

// layOut writes a user's folder, and returns the scenario's file.
func (c habitCase) layOut(t *testing.T) string {
	g, dir := NewWithT(t), t.TempDir()
	read := func(name string) string {
		content, err := os.ReadFile("testdata/queue/" + name)
		g.Expect(err).NotTo(HaveOccurred())
		return string(content)
	}
	self, err := os.Executable()
	g.Expect(err).NotTo(HaveOccurred())
	for _, version := range []string{"v1", "v2"} {
		manifests := read("manifests.yaml")
		if version == "v2" && c.newManifests != nil {
			manifests = c.newManifests.Replace(manifests)
		}
		write(t, filepath.Join(dir, version, "manifests/all.yaml"), manifests)
		write(t, filepath.Join(dir, version, "release.yaml"), "env: {QUEUE_RELEASE: "+version+"}")
		operator := filepath.Join(dir, version, "operator")
		if c.wrapped {
			write(t, operator, "#!/bin/sh\nexec "+shellescape.Quote(self))
		} else {
			g.Expect(os.Symlink(self, operator)).To(Succeed())
		}
	}
	objects := []string{c.objects}
	for _, habit := range c.habits {
		objects = append(objects, fmt.Sprintf("{apiVersion: example.com/v1, kind: Queue, metadata: {namespace: shop, name: %s}, spec: {brokers: 3, habit: %[1]s}}", habit))
	}
	write(t, filepath.Join(dir, "objects.yaml"), strings.Join(objects, "\n---\n"))
	write(t, filepath.Join(dir, "unrelated.yaml"), "{apiVersion: v1, kind: ConfigMap, metadata: {namespace: other, name: notes}}")
	write(t, filepath.Join(dir, "profile.yaml"), read("profile.yaml")+c.profile)
	if c.steps == "" {
		c.steps = "[operator: new]"
	}
	return write(t, filepath.Join(dir, "scenario.yaml"), fmt.Sprintf(`{apiVersion: rolldrill/v1, kind: Scenario, name: habit, profile: profile.yaml,
  releases: {old: v1, new: v2}, setup: [operator: old, apply: objects.yaml], steps: %s, invariants: %s}`, c.steps, c.invariants))
}
