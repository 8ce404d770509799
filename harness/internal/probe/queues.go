// Package probe reads from the outside whether a program has work in hand.
package probe

import (
	"bufio"
	"bytes"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/rolldrill/rolldrill/harness/internal/activity"
)

// wanted matches the names of the metrics that are read. Some operators put a prefix of their own before client-go's.
var wanted = regexp.MustCompile(`^\w*workqueue_(depth|adds_total|retries_total|(?:queue|work)_duration_seconds_count|longest_running_processor_seconds)\b` +
	`|^controller_runtime_(reconcile_total|terminal_reconcile_errors_total)\b|^\w*(reconcile_errors_total)\b|^(endpoint_slice_controller_syncs)\b`)

// isWanted reports whether a line holds such a metric. It rules out most lines without the regular expression, which is slow.
func isWanted(line []byte) bool {
	end := bytes.IndexAny(line, "{ ")
	if end < 0 {
		return false
	}
	name := line[:end]
	likely := bytes.Contains(name, []byte("workqueue_")) || bytes.Contains(name, []byte("reconcile_")) || bytes.HasSuffix(name, []byte("_syncs"))
	return likely && !bytes.HasSuffix(name, []byte("_bucket")) && wanted.Match(name)
}

// ReadQueues parses metrics in Prometheus's text format.
func ReadQueues(metrics io.Reader) (activity.Queues, error) {
	// Parsing all of a controller manager's metrics would cost more than the rest of a look.
	var kept bytes.Buffer
	lines := bufio.NewScanner(metrics)
	for lines.Scan() {
		if line := lines.Bytes(); isWanted(line) {
			kept.Write(line)
			kept.WriteByte('\n')
		}
	}
	if err := lines.Err(); err != nil {
		return activity.Queues{}, err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(&kept)
	if err != nil {
		return activity.Queues{}, err
	}

	values := map[string]map[string]float64{}
	for name, family := range families {
		match := wanted.FindStringSubmatch(name)
		series := strings.Join(match[1:], "")
		ofQueue := match[1] != ""
		if values[series] == nil {
			values[series] = map[string]float64{}
		}
		for _, metric := range family.GetMetric() {
			var key []string
			for _, label := range metric.GetLabel() {
				if n := label.GetName(); n == "result" || (ofQueue && (n == "name" || n == "controller")) {
					key = append(key, label.GetValue())
				}
			}
			values[series][strings.Join(key, "/")] += metric.GetUntyped().GetValue()
		}
	}
	return summarize(values), nil
}

// summarize takes the values of each series, by queue or by result.
func summarize(values map[string]map[string]float64) activity.Queues {
	outcomes := values["reconcile_total"]
	q := activity.Queues{Done: map[string]float64{}, PutOff: values["retries_total"], ReportsOutcomes: len(outcomes) > 0, Counts: activity.Counts{
		Successes: outcomes["success"], Requeues: outcomes["requeue"] + outcomes["requeue_after"],
		Errors: max(outcomes["error"], values["reconcile_errors_total"][""]), Abandoned: values["terminal_reconcile_errors_total"][""],
	}}
	for queue, adds := range values["adds_total"] {
		q.Adds += adds
		q.Retries += values["retries_total"][queue]
		q.Done[queue] = values["work_duration_seconds_count"][queue]
		taken, reported := values["queue_duration_seconds_count"][queue]
		if !reported {
			taken = adds
		}
		working := q.Done[queue] < taken
		if !working && values["depth"][queue] == 0 {
			continue
		}
		age := activity.Ageless
		seconds, timed := values["longest_running_processor_seconds"][queue]
		if working && timed {
			age = time.Duration(seconds * float64(time.Second))
		}
		if age >= q.BusyFor {
			q.Busy, _, _ = strings.Cut(queue, "/")
			q.BusyFor = age
		}
	}
	// That controller counts each change of a pod as a retry, though it puts off only the syncs that fail.
	if syncs := values["endpoint_slice_controller_syncs"]; syncs != nil && q.PutOff != nil {
		q.PutOff["endpoint_slice"] = syncs["stale"] + syncs["error"]
	}
	return q
}
