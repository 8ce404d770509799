package drill

import (
	"context"
	"fmt"

	"github.com/rolldrill/rolldrill/harness/internal/activity"
	"github.com/rolldrill/rolldrill/harness/internal/doubt"
	"github.com/rolldrill/rolldrill/harness/internal/program"
	"github.com/rolldrill/rolldrill/harness/internal/release"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// Exec starts a tool. Pods go on moving while it runs, and the step ends after it has exited.
func Exec(tool *release.Release) Action {
	return func(ctx context.Context, d *Drill) error {
		if err := d.installer.Install(ctx, tool); err != nil {
			return err
		}
		// The API server learns of the tool's RBAC through a watch of its own.
		if err := d.settler.AwaitThreads(ctx); err != nil {
			return err
		}
		_, err := d.programs.Start(ctx, tool, trace.RoleTool)
		return err
	}
}

// awaitTool is a gate that keeps a step from ending while a tool runs. When the tool has exited, it records
// that and waits one last time, so that the system settles on what the tool left.
func (d *Drill) awaitTool(ctx context.Context) (activity.Held, error) {
	tool := d.programs.Find(trace.RoleTool)
	if tool == nil {
		return activity.Held{}, nil
	}
	held := activity.Held{Waiting: tool.Name + " did not end"}
	if !tool.Finished() {
		return held, nil
	}
	d.programs.Stop(tool)
	exit := &trace.Exit{By: tool.Name, Succeeded: tool.Succeeded(), SawCluster: d.history.AnyOfResources(tool.TakeTouched())}
	d.journal.Add(trace.Event{Exit: exit})
	if !exit.Succeeded {
		d.journal.Doubt(doubt.Program(fmt.Errorf("%s failed; %s", tool.Name, tool.LogTail(program.LongTail))))
	}
	return held, d.followCRDs(ctx, false)
}
