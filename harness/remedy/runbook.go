package remedy

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/rolldrill/rolldrill/harness/internal/invariant"
	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// assumedStart is how long a pod is taken to restart if the user has not said.
const assumedStart = time.Minute

// A runbook is the Markdown that tells a user how to carry out a plan.
type runbook struct {
	strings.Builder
	shell
	run recording
	// windows has the time that each cluster takes to roll.
	windows map[timeline.Group]time.Duration
	steps   int
}

// writeRunbook takes the run of a plan, and that of the preflight.
func writeRunbook(p plan, run, base recording, s shell) string {
	startSeconds := map[string]int{"": int(assumedStart.Seconds())}
	maps.Copy(startSeconds, base.trace.Preflight.StartSeconds)
	r := &runbook{shell: s, run: run, windows: windowsOf(run.trace, startSeconds)}
	r.introduce(p, base)

	var holds []string
	var first []stage
	for _, stage := range p.stages {
		if stage.hold == nil {
			first = append(first, stage)
		} else {
			holds = append(holds, r.patchInline(*stage.hold))
		}
	}
	r.step("Hold the clusters that go later", holds...)
	r.paragraph("Wait until the operator has seen each edit, and all pods are ready. No pod restarts in this step. If one does, stop.")

	sentence, command := s.upgrade()
	r.step("Upgrade the operator")
	r.paragraph(sentence)
	r.commands(command)
	r.paragraph("Wait until the new operator is ready, and the old one has gone. No cluster that is held restarts.")
	for _, stage := range first {
		r.await(stage.cluster)
	}
	for _, stage := range p.stages {
		if stage.lift != nil {
			r.step("Roll "+stage.cluster.String(), r.patchInline(*stage.lift))
			r.await(stage.cluster)
		}
	}
	return r.String()
}

// windowsOf estimates as a preflight does.
func windowsOf(recorded *trace.Trace, startSeconds map[string]int) map[timeline.Group]time.Duration {
	timed := *recorded
	timed.Preflight = &trace.Preflight{StartSeconds: startSeconds}
	windows := map[timeline.Group]time.Duration{}
	for _, tenant := range invariant.Judge(&timed).Tenants {
		windows[timeline.Group{Namespace: tenant.Namespace, Cluster: tenant.Cluster}] = time.Duration(tenant.WindowSeconds) * time.Second
	}
	return windows
}

func (r *runbook) introduce(p plan, base recording) {
	var total time.Duration
	for _, stage := range p.stages {
		total += r.windows[stage.cluster]
	}
	fmt.Fprintf(r, "# Staged upgrade from %s to %s\n", r.old.Label, r.next.Label)
	if stops := stopsOf(r.run.Run, base.Run); stops != nil {
		r.paragraph("**STOP.** This plan changes only when each cluster rolls. It does not prevent this:\n\n- " + strings.Join(stops, "\n- "))
	}
	r.paragraph(fmt.Sprintf("Clusters are held with %s, and let go one at a time. In the end the resources are as they were, and no restart is owed. "+
		"These steps were played as `staged-upgrade.yaml`, with %d restarts in %d clusters.", p.method, len(r.run.Restarts), len(p.stages)))
	basis := "It is based on the start times that were given."
	if base.trace.Preflight.StartSeconds[""] == 0 {
		basis = fmt.Sprintf("Where `--start-time` does not say, a pod is assumed to restart in %s.", assumedStart)
	}
	r.paragraph(fmt.Sprintf("Estimated time: about %s, besides the operator's own upgrade. %s", total, basis))
	r.paragraph("The patches are made for the resources as the preflight read them. Let nothing else write those until the last step is done, not even a GitOps controller.")
}

func (r *runbook) patchInline(p patch) string {
	return r.patch(p) + " --patch=" + shellescape.Quote(string(p.merge))
}

// await names the pods, because a resource and its workloads go on saying that they are ready for a while after an edit.
func (r *runbook) await(cluster timeline.Group) {
	var pods, watches []string
	for _, restart := range r.run.t.Restarts {
		if restart.Pod.Group.Whole() == cluster && !restart.Injected {
			pods = append(pods, restart.Pod.Name)
			watches = append(watches, r.kubectl(restart.Pod.Namespace, "get", "pods", "--watch"))
		}
	}
	r.paragraph(fmt.Sprintf("Wait until each of these pods of %s has restarted, and all of its pods are ready: %s. That takes about %s. "+
		"Go by the pods, since the resource may report that it is healthy before they have begun.", cluster, strings.Join(distinct(pods), ", "), r.windows[cluster]))
	r.commands(distinct(watches)...)
}

func (r *runbook) step(title string, commands ...string) {
	r.steps++
	fmt.Fprintf(r, "\n## %d. %s\n", r.steps, title)
	r.commands(commands...)
}

func (r *runbook) paragraph(text string) { fmt.Fprintf(r, "\n%s\n", text) }

func (r *runbook) commands(lines ...string) {
	lines = slices.DeleteFunc(lines, func(line string) bool { return line == "" })
	if len(lines) > 0 {
		r.paragraph("```sh\n" + strings.Join(lines, "\n") + "\n```")
	}
}
