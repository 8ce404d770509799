// Package probe reads from the outside whether a program has work in hand.
package probe

import (
	"bufio"
	"bytes"
	"io"
	"regexp"
	"strings"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// Queues is what a program's metrics say of its work queues.
type Queues struct {
	// Done counts finished items by queue. It is empty if the program reports no queue.
	Done map[string]float64
	// Busy names a queue that holds an item or is working on one.
	Busy string
	Counts
}

// Counts are totals over all queues.
type Counts struct {
	Adds float64
	// Retries counts items put back with a delay, after an error or on purpose.
	Retries float64
	// These are outcomes of reconciles, which only controller-runtime reports.
	Successes, Requeues, Errors float64
}

// Some operators put a prefix of their own before client-go's names.
var wanted = regexp.MustCompile(`^\w*workqueue_(depth|adds_total|retries_total|(?:queue|work)_duration_seconds_count)\b|^controller_runtime_(reconcile_total)\b`)

// isWanted spares most lines the regular expression.
func isWanted(line []byte) bool {
	end := bytes.IndexAny(line, "{ ")
	if end < 0 || !bytes.Contains(line[:end], []byte("workqueue_")) && !bytes.Contains(line[:end], []byte("reconcile_total")) {
		return false
	}
	return !bytes.HasSuffix(line[:end], []byte("_bucket")) && wanted.Match(line[:end])
}

// ReadQueues parses metrics in Prometheus's text format.
func ReadQueues(metrics io.Reader) (Queues, error) {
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
		return Queues{}, err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(&kept)
	if err != nil {
		return Queues{}, err
	}

	values := map[string]map[string]float64{}
	for name, family := range families {
		match := wanted.FindStringSubmatch(name)
		series := match[1] + match[2]
		if values[series] == nil {
			values[series] = map[string]float64{}
		}
		for _, metric := range family.GetMetric() {
			var key []string
			for _, label := range metric.GetLabel() {
				if n := label.GetName(); n == "result" || match[1] != "" && (n == "name" || n == "controller") {
					key = append(key, label.GetValue())
				}
			}
			values[series][strings.Join(key, "/")] += metric.GetUntyped().GetValue()
		}
	}
	return summarize(values), nil
}

func summarize(values map[string]map[string]float64) Queues {
	outcomes := values["reconcile_total"]
	q := Queues{Done: map[string]float64{}, Counts: Counts{
		Successes: outcomes["success"], Requeues: outcomes["requeue"] + outcomes["requeue_after"], Errors: outcomes["error"],
	}}
	for queue, adds := range values["adds_total"] {
		q.Adds += adds
		q.Retries += values["retries_total"][queue]
		q.Done[queue] = values["work_duration_seconds_count"][queue]
		taken, reported := values["queue_duration_seconds_count"][queue]
		if !reported {
			taken = adds
		}
		if values["depth"][queue] > 0 || q.Done[queue] < taken {
			q.Busy, _, _ = strings.Cut(queue, "/")
		}
	}
	return q
}
