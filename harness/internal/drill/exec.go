package drill

import (
	"context"
	"fmt"
	"slices"

	"github.com/rolldrill/rolldrill/harness/internal/release"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// Exec starts a tool. Pods go on moving while it runs, and the step ends after it has.
func Exec(tool *release.Release) Action {
	return func(ctx context.Context, d *Drill) error {
		if err := d.install(ctx, tool); err != nil {
			return err
		}
		if err := d.awaitCalm(ctx); err != nil {
			return err
		}
		return d.start(ctx, tool, roleTool)
	}
}

// awaitTool reports whether a tool is, or was until just now, running.
func (d *Drill) awaitTool(ctx context.Context) (running bool, err error) {
	tool := d.tool
	if tool == nil || !tool.Exited() || tool.Killed.Load() {
		return tool != nil, nil
	}
	d.stop(tool)
	exit := &trace.Exit{By: tool.Name, Succeeded: tool.Succeeded()}
	clusters := d.resources()
	for _, uid := range tool.TakeTouched() {
		lineage := d.Journal.Lineage(uid)
		exit.SawCluster = exit.SawCluster || slices.ContainsFunc(clusters, func(o *trace.Object) bool { return slices.Contains(lineage, o.UID) })
	}
	if d.Journal.Add(trace.Event{Exit: exit}); !exit.Succeeded {
		d.doubt(fmt.Sprintf("%s failed; %s", tool.Name, tool.LastWords(15)))
	}
	return true, d.followCRDs(ctx, false)
}
