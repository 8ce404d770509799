package batch

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/cmd/rolldrill/internal/batch/shard"
	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/harness/trace"
	"github.com/rolldrill/rolldrill/reports"
)

// PlayShard is PlayPreflight, but also leaves in Out the record that a merge needs. An empty shard has a report with no run.
func (b *Batch) PlayShard(ctx context.Context, p Preflight, record shard.Record) (reports.Report, error) {
	// This takes the place of an earlier record, which would vouch for an earlier trace if this run never began.
	if err := record.Write(b.Out); err != nil {
		return reports.New(nil), err
	}
	if record.Empty {
		remark := fmt.Sprintf("Shard %d of %d has nothing to play: the other shards have all the clusters. The merge still needs its folder, %s",
			record.Shard, record.Shards, b.Out)
		return reports.New(nil, remark), nil
	}
	run := b.playFleet(ctx, p)
	var sealErr error
	// A failure of the harness may come after the trace has ended, so a merge could not learn of it from there.
	harnessFailed := slices.Contains(slices.Collect(maps.Values(run.DoubtKinds)), trace.DoubtHarness)
	if run.Trace != "" && !harnessFailed {
		sealErr = record.Seal(b.Out)
	}
	report, err := b.followUp(ctx, p, run)
	if record.Shards > 1 {
		report.Remarks = append(report.Remarks, "For the whole fleet, give preflight --merge the folders of all shards. This one is "+b.Out)
	}
	return report, errors.Join(sealErr, err)
}

// MergePreflight plays nothing. It judges the traces of a preflight's shards as one run. A shard that is missing, or whose
// trace is not as it left it, puts that run in doubt. The command is the one that repeats the merge.
func (b *Batch) MergePreflight(ctx context.Context, shards shard.Set, command string) (reports.Report, error) {
	var pages []string
	run := harness.CheckShards(func(yield func(*trace.Trace, error) bool) {
		missing := shards.Complete()
		if missing != nil && !yield(nil, missing) {
			return
		}
		for _, folder := range shards {
			if folder.Empty {
				continue
			}
			pages = append(pages, filepath.Join(folder.Dir, "report.html"))
			if !yield(readShard(ctx, folder)) {
				return
			}
		}
	})
	run.Again = command
	b.Finished(run)
	report, err := b.followUp(ctx, Preflight{}, run)
	if pages != nil {
		report.Remarks = append(report.Remarks, "Timelines, event numbers and the commands that repeat the runs are those of each shard: "+strings.Join(pages, ", "))
	}
	return report, err
}

func readShard(ctx context.Context, folder shard.Folder) (*trace.Trace, error) {
	if ctx.Err() != nil {
		return nil, fmt.Errorf("shard %d of %d was not read: %w", folder.Shard, folder.Shards, context.Cause(ctx))
	}
	path, err := folder.TracePath()
	if err != nil {
		return nil, err
	}
	return readTrace(path)
}
