package reports

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// This file words what a change ticket asks for. Its functions take a run that has not been condensed.

// A statement is plain sentences, which may be followed by a command or a flag.
type statement struct{ Text, Command string }

func say(format string, arguments ...any) statement {
	return statement{Text: fmt.Sprintf(format, arguments...)}
}

// A topic is one question of a ticket, and its answer.
type topic struct {
	Heading    string
	Statements []statement
}

// ticket leaves out the topics on which there is nothing to say.
func ticket(run result.Run) []topic {
	topics := []topic{
		{"For how long", duration(run)},
		{"How to roll back", rollback(run)},
		{"What was simulated", simulated(run)},
		{"What was not played", unplayed(run)},
	}
	return slices.DeleteFunc(topics, func(t topic) bool { return t.Statements == nil })
}

func duration(run result.Run) []statement {
	if len(run.Restarts) == 0 {
		return nil
	}
	if run.Tenants == nil {
		return []statement{{
			"There is no estimate. For one, tell a preflight how long a pod takes to restart in production:",
			"rolldrill preflight --from OLD --to NEW -f FILE --start-time 90s",
		}}
	}
	var windows []int
	var unknown int
	for _, t := range run.Tenants {
		switch {
		case t.WindowSeconds > 0:
			windows = append(windows, slices.Repeat([]int{t.WindowSeconds}, copiesOf(t, run))...)
		case slices.ContainsFunc(t.Components, func(c result.Component) bool { return c.InPlace+c.Recreated > 0 }):
			unknown += copiesOf(t, run)
		}
	}
	const how = "Run again, and say for each component that rolls how long a pod takes to restart in production:"
	const flags = "--start-time COMPONENT=2m --start-time 90s"
	if windows == nil {
		return []statement{{"There is no estimate. " + how, flags}}
	}
	length := "About " + seconds(slices.Min(windows))
	if slices.Max(windows) > slices.Min(windows) {
		length += " to " + seconds(slices.Max(windows))
	}
	if len(windows) > 1 {
		length += " for each cluster"
	}
	said := []statement{say("%s. That is an estimate: the longest chain of restarts, at the start times given.", length)}
	if unknown > 0 {
		said = append(said, statement{fmt.Sprintf("There is none for %s. %s", plural(unknown, "cluster"), how), flags})
	}
	return said
}

// copiesOf counts a tenant, and those for which it stands.
func copiesOf(t result.Tenant, run result.Run) int { return 1 + len(run.Coverage.StandsFor(t.Name())) }

// seconds reads like "12h", "4m30s" or "6m".
func seconds(n int) string {
	text := (time.Duration(n) * time.Second).String()
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(text)
}

func rollback(run result.Run) []statement {
	var said []statement
	for _, f := range run.Findings {
		if f.Kind == "version" && f.Severity != result.Info {
			said = append(said, say("Mind the product's version before you go back: %s %s. %s", f.Subject(), strings.TrimSuffix(f.Message, "."), f.Next))
		}
	}
	switch {
	case run.Upgrade != nil && run.Upgrade.Helm:
		said = append(said, statement{"Go back to " + run.Upgrade.From + " with Helm. It leaves the CRDs of a chart's crds/ folder as they are.", "helm rollback RELEASE"})
	case run.Upgrade != nil:
		said = append(said, say("Apply the manifests of %s again.", run.Upgrade.From))
	case len(run.Restarts) > 0 || said != nil:
		said = append(said, say("No other release is started, so undo the scenario's edits."))
	default:
		return nil
	}
	return append(said, rollbackCost(run))
}

func rollbackCost(run result.Run) statement {
	var how result.Rollback
	if run.Rehearsal != nil {
		how = run.Rehearsal.Rollback
	}
	switch {
	case how == result.RollbackInSteps:
		return say("The scenario itself goes back, so what restarts then is counted among its restarts.")
	case how == "" && run.Upgrade != nil && run.Tenants == nil:
		return statement{"The rollback was not rehearsed, so what it restarts is unknown. A preflight that reaches its end rehearses it:",
			"rolldrill preflight --from OLD --to NEW -f FILE"}
	case how == "" || run.Tenants == nil:
		return say("The rollback was not rehearsed, so what it restarts is unknown.")
	}
	cost := "Going back was rehearsed, and restarts " + rollbackRestarts(run) + ". Only its restarts were counted; nothing else about it was judged."
	if len(run.Doubts) > 0 {
		cost += " The run is in doubt, so there may be more."
	}
	return statement{Text: cost}
}

// rollbackRestarts reads like "8 pods (3 be, 2 cn, 3 fe)".
func rollbackRestarts(run result.Run) string {
	var order []string
	pods, total, clusters := map[string]int{}, 0, 0
	for _, t := range run.Tenants {
		before, copies := total, copiesOf(t, run)
		for _, c := range t.Components {
			if c.Rollback > 0 && pods[c.Name] == 0 {
				order = append(order, c.Name)
			}
			pods[c.Name] += copies * c.Rollback
			total += copies * c.Rollback
		}
		if total > before {
			clusters += copies
		}
	}
	if total == 0 {
		return "no pod"
	}
	var counts []string
	for _, name := range order {
		counts = append(counts, strings.TrimSpace(fmt.Sprintf("%d %s", pods[name], name)))
	}
	text := fmt.Sprintf("%s (%s)", plural(total, "pod"), nameSome(counts))
	if len(run.Tenants) > 1 || clusters > 1 {
		text += " in " + plural(clusters, "cluster")
	}
	return text
}

var (
	nodeStatements = map[result.Nodes]string{
		result.NodesSimulated: "The nodes, on a real API server and real controllers (envtest). No container ran: a pod was ready when rolldrill said so.",
		result.NodesReal:      "Not the nodes: they were those of a real test cluster, and the containers ran.",
		"":                    "The trace does not say whether the nodes were real or simulated.",
	}
	databaseStatements = map[string]string{
		trace.Simulated: "The database: SQL went to a simulated FE, which holds no data.",
		trace.SingleFE:  "The database: SQL went to one FE in a container, which knows nothing of the pods and never restarts.",
		trace.InPods:    "Not the database: SQL went to the FEs in the pods.",
	}
)

func simulated(run result.Run) []statement {
	r := run.Rehearsal
	switch {
	case r == nil && len(run.Invariants) == 0:
		return nil
	case r == nil:
		return []statement{say("This result does not say.")}
	}
	said := []statement{{Text: nodeStatements[r.Nodes]}}
	if r.StandIns != nil {
		said = append(said, say("The operator: a stand-in of rolldrill's own played it (%s).", nameSome(r.StandIns)))
	}
	if text := databaseStatements[r.Database]; text != "" {
		said = append(said, statement{Text: text})
	}
	if r.Answers {
		said = append(said, say("The pods' replies to HTTP and exec: they came from the profile's answers, or from a model in Go."))
	}
	if r.JobsNotRun != nil {
		said = append(said, say("%s, which did not really run: %s.", plural(len(r.JobsNotRun), "Job"), nameSome(r.JobsNotRun)))
	}
	if r.LookAheadSeconds > 0 {
		said = append(said, say("Time: the operator was watched for %s on its own clock after the last change. What it does later is unknown.", seconds(r.LookAheadSeconds)))
	}
	return said
}

func unplayed(run result.Run) []statement {
	var said []statement
	for _, line := range run.Coverage.Lines() {
		said = append(said, statement{Text: line})
	}
	return said
}

// maxNamed is how many names a list gives before it counts the rest.
const maxNamed = 5

func nameSome(names []string) string {
	if len(names) <= maxNamed {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNamed], ", "), len(names)-maxNamed)
}
