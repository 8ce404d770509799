package probe_test

import (
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/internal/activity"
	"github.com/rolldrill/rolldrill/harness/internal/probe"
)

func TestReadQueues(t *testing.T) {
	const idle = `# TYPE workqueue_depth gauge
app_workqueue_adds_total{controller="db",name="db"} 4
app_workqueue_depth{controller="db",name="db",priority="0"} 0
app_workqueue_depth{controller="db",name="db",priority="-100"} 0
app_workqueue_queue_duration_seconds_count{controller="db",name="db"} 4
app_workqueue_work_duration_seconds_bucket{controller="db",name="db",le="1"} 4
app_workqueue_work_duration_seconds_count{controller="db",name="db"} 4.0
app_workqueue_retries_total{controller="db",name="db"} 3
controller_runtime_reconcile_total{controller="db",result="error"} 1
controller_runtime_reconcile_total{controller="db",result="requeue_after"} 2
go_goroutines 12
`
	g := NewWithT(t)
	read := func(from, to string) (activity.Queues, error) {
		return probe.ReadQueues(strings.NewReader(strings.Replace(idle, from, to, 1)))
	}
	g.Expect(read("", "")).To(Equal(activity.Queues{
		Done: map[string]float64{"db/db": 4}, PutOff: map[string]float64{"db/db": 3}, ReportsOutcomes: true,
		Counts: activity.Counts{Adds: 4, Retries: 3, Requeues: 2, Errors: 1},
	}))
	g.Expect(read(`"-100"} 0`, `"-100"} 1`)).To(HaveField("Busy", "db"), "an item waits")
	g.Expect(read("4.0", "3")).To(HaveField("Busy", "db"), "an item is being worked on")
	const other = "go_goroutines 12"
	g.Expect(read("4.0", "3")).To(HaveField("BusyFor", activity.Ageless))
	g.Expect(read("4.0", "3\n"+`app_workqueue_longest_running_processor_seconds{controller="db",name="db"} 90`)).To(HaveField("BusyFor", 90*time.Second))
	g.Expect(read(other, `app_reconcile_errors_total{controller="db"} 7`)).To(HaveField("Errors", 7.0), "an operator counts errors by itself")
	g.Expect(read(other, `controller_runtime_terminal_reconcile_errors_total{controller="db"} 1`)).To(HaveField("Abandoned", 1.0))
	g.Expect(read(other, `workqueue_retries_total{name="endpoint_slice"} 137
endpoint_slice_controller_syncs{result="stale"} 11
endpoint_slice_controller_syncs{result="success"} 96`)).To(HaveField("PutOff", HaveKeyWithValue("endpoint_slice", 11.0)))
	g.Expect(read(idle, "<html>")).To(HaveField("Done", BeEmpty()))
}
