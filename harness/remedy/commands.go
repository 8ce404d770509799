package remedy

import (
	"fmt"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/rolldrill/rolldrill/harness/internal/pin"
	"github.com/rolldrill/rolldrill/harness/internal/release"
)

// A shell words the commands by which a user does what a scenario does.
type shell struct {
	releases
	kubeContext string
}

func (l *lab) shell() shell { return shell{l.releases, l.KubeContext} }

func (s shell) kubectl(namespace string, words ...string) string {
	command := []string{"kubectl"}
	if s.kubeContext != "" {
		command = append(command, "--context="+s.kubeContext)
	}
	if namespace != "" {
		command = append(command, "--namespace="+namespace)
	}
	return shellescape.QuoteCommand(append(command, words...))
}

// patch lacks the flag that gives the patch itself.
func (s shell) patch(p patch) string {
	return s.kubectl(p.resource.Namespace, "patch", s.resourceName(p.resource.Kind), p.resource.Name, "--type=merge")
}

// helm has Helm keep the values of the live release, which may be more than those that were rehearsed.
func (s shell) helm(chart *release.Chart) string {
	command := append(chart.UpgradeCommand(), "--reset-then-reuse-values")
	if s.kubeContext != "" {
		command = append(command, "--kube-context="+s.kubeContext)
	}
	return shellescape.QuoteCommand(command)
}

// upgrade says how to upgrade as it was played. There is a command only for a chart.
func (s shell) upgrade() (sentence, command string) {
	chart := s.next.Chart
	if chart == nil {
		return fmt.Sprintf("Upgrade the operator from %s to %s, with its CRDs and RBAC, as you usually do.", s.old.Label, s.next.Label), ""
	}
	sentence = fmt.Sprintf("Upgrade from %s to %s.", s.old.Label, s.next.Label)
	if chart.CRDFolder != nil && chart.CRDs != release.KeepCRDs {
		sentence += " Apply the new chart's crds/ first."
	}
	if s.old.Chart == nil || !slices.Equal(s.old.Chart.Values, chart.Values) {
		sentence += " Add the values that were rehearsed for the new chart."
	}
	return sentence, s.helm(chart)
}

// script makes an edit. It leaves the upgrade to the user. The files that it names lie beside it.
func (s shell) script(edit pin.Edit, patches []patch, valuesName string) string {
	lines := []string{
		"#!/bin/sh",
		"# Run this while " + s.old.Label + " is still installed. In the rehearsal it restarted nothing.",
		"set -eu",
		`here=$(dirname "$0")`,
	}
	for _, p := range patches {
		lines = append(lines, s.patch(p)+` --patch-file="$here"/`+p.fileName())
	}
	values := ""
	if len(edit.In(pin.InValues)) > 0 {
		values = ` --values="$here"/` + valuesName
		lines = append(lines, s.helm(s.old.Chart)+values)
	}
	lines = append(lines, "", "# What follows is left to you.")
	for _, p := range append(edit.In(pin.InFlags), edit.In(pin.InEnv)...) {
		lines = append(lines, fmt.Sprintf("# Before the new operator first starts, put this among %s: %s", p.Place, oneLine(p.Assignment())))
	}
	sentence, command := s.upgrade()
	lines = append(lines, "# "+sentence)
	if command != "" {
		lines = append(lines, "# "+oneLine(command)+values)
	}
	return strings.Join(lines, "\n") + "\n"
}

func oneLine(text string) string { return strings.ReplaceAll(text, "\n", `\n`) }

// fileName is unique, since no name of an object has an underscore.
func (p patch) fileName() string {
	return strings.ToLower(strings.ReplaceAll(p.resource.Ref(), "/", "_")) + ".patch.yaml"
}
