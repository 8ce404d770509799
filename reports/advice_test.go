package reports_test

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
	"github.com/rolldrill/rolldrill/reports"
)

// fleet returns a preflight in which the one pod of each of so many tenants restarts.
func fleet(size int) result.Run {
	change := result.Change{Path: "spec.x", Kind: "changed", Old: "1", New: "2", By: "operator v2", Author: result.AuthorChart, Origin: "the chart sets x"}
	run := result.Run{
		Scenario: "preflight", Verdict: result.Fail, Advice: result.AdviceCaution, Headline: "Upgrading v1 to v2 would restart pods.",
		Upgrade: &result.Upgrade{From: "v1", To: "v2"}, Again: "rolldrill preflight", Timeline: &result.Timeline{Length: 3},
		Rehearsal:  &result.Rehearsal{Nodes: result.NodesSimulated, Rollback: result.RollbackAfterwards},
		Invariants: []result.Invariant{{Name: "no-restart", Verdict: result.Fail}},
	}
	finding := result.Finding{Kind: "restart", Severity: result.Caution, Object: "StatefulSet/t1/db1-fe", Message: "restarts", Next: "Plan a window."}
	for i := 1; i <= size; i++ {
		namespace, name := fmt.Sprint("t", i), fmt.Sprint("db", i)
		cluster, pod := namespace+"/"+name, name+"-fe-0"
		change.Object = "StatefulSet " + name + "-fe"
		run.Restarts = append(run.Restarts, result.Restart{Namespace: namespace, Cluster: name, Component: "fe", Pod: pod})
		run.Tenants = append(run.Tenants, result.Tenant{Namespace: namespace, Cluster: name, WindowSeconds: 90,
			Components: []result.Component{{Name: "fe", Members: 1, Recreated: 1, PeakDown: 1, Rollback: 1}}})
		run.Invariants[0].Violations = append(run.Invariants[0].Violations, result.Violation{
			Message: cluster + " fe: restarted " + pod, Details: []string{fmt.Sprintf("%s went (event %d)", pod, 7*i)}, Changes: []result.Change{change}})
		spans := []result.Span{{To: 1, State: "up"}, {From: 1, To: 2, State: "down"}, {From: 2, To: 3, State: "up", Revision: 1}}
		run.Timeline.Clusters = append(run.Timeline.Clusters, result.Cluster{Name: cluster, Lanes: []result.Lane{{Component: "fe", Member: pod, Spans: spans}}})
		finding.Clusters, finding.Objects = append(finding.Clusters, cluster), append(finding.Objects, "StatefulSet/"+cluster+"-fe")
	}
	finding.Changes = run.Invariants[0].Violations[0].Changes
	run.Findings = []result.Finding{finding}
	return run
}

func safe() result.Run {
	return result.Run{
		Scenario: "safe", Verdict: result.Pass, Advice: result.AdviceGo, Headline: "It would do no harm.",
		Findings:   []result.Finding{{Kind: "change", Severity: result.Info, Object: "Service/ns/a", Message: "gains a label"}},
		Invariants: []result.Invariant{{Name: "quorum", Verdict: result.Pass}},
		Tenants:    []result.Tenant{{Namespace: "ns", Cluster: "a", Components: []result.Component{{Name: "fe", Members: 3}}}},
	}
}

func read(t *testing.T, name string, runs ...result.Run) string {
	t.Helper()
	text, err := os.ReadFile(written(t, name, runs...))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return string(text)
}

// printed is what the command line prints.
func printed(width int, runs ...result.Run) string {
	var text strings.Builder
	out := reports.Terminal{Writer: &text, Width: width}
	out.Advise(reports.New(runs))
	for _, run := range runs {
		out.Print(run)
	}
	return text.String()
}

func TestEveryFormatOpensWithTheWorstAdvice(t *testing.T) {
	var released result.Run
	NewWithT(t).Expect(json.Unmarshal([]byte(`{"scenario":"old","verdict":"pass","invariants":[{"name":"quorum","verdict":"pass"}]}`), &released)).To(Succeed())
	stop, doubtful := fleet(1), safe()
	stop.Advice = result.AdviceStop
	doubtful.Doubts = []string{"it hung"}
	unplayed := result.Unplayed("other", nil, os.ErrNotExist)
	for _, c := range []struct {
		word string
		runs []result.Run
	}{
		{"GO", []result.Run{safe()}},
		{"GO", []result.Run{safe(), safe()}},
		{"CAUTION", []result.Run{safe(), fleet(1)}},
		{"INCONCLUSIVE", []result.Run{fleet(1), unplayed, safe()}},
		{"STOP", []result.Run{unplayed, stop}},
		{"INCONCLUSIVE", []result.Run{released}},
		{"INCONCLUSIVE", []result.Run{safe(), released}},
		{"INCONCLUSIVE", []result.Run{doubtful}},
		{"INCONCLUSIVE", nil},
	} {
		g := NewWithT(t)
		g.Expect(printed(0, c.runs...)).To(MatchRegexp(`^` + c.word + `  \w`))
		g.Expect(read(t, "report.md", c.runs...)).To(HavePrefix("## " + c.word + ": "))
		g.Expect(read(t, "report.html", c.runs...)).To(MatchRegexp(`<body>\s*<h1 [^>]*><b>` + c.word + `</b>`))
	}
}

func TestFindingsComeWithCauseAndNextStepBeforeInvariants(t *testing.T) {
	run := fleet(1)
	for _, text := range []string{run.String(), printed(0, run), read(t, "report.md", run), read(t, "report.html", run)} {
		NewWithT(t).Expect(text).To(MatchRegexp(`(?s)would restart pods.*restarts.*author: the chart.*the chart sets x.*spec.x.*Plan a window.*no-restart`))
	}
	NewWithT(t).Expect(printed(0, run)).To(MatchRegexp(`(?s)FAIL  no-restart.*order, not time.*again`))
}

func TestASafeUpgradeSaysLittle(t *testing.T) {
	g := NewWithT(t)
	g.Expect(printed(0, safe())).To(Equal("GO  It would do no harm.\n=== \"safe\": pass, 0 restarts\n" +
		"info  1 other change, which the reports list\nPASS  quorum\n\nNo restart was seen in ns/a.\n\n"))
	g.Expect(read(t, "report.md", safe())).To(MatchRegexp(`(?s)<details>.*gains a label.*</details>.*No pod restarts`))
}

func TestAPassingRunShowsTheKeysOfAConfigFinding(t *testing.T) {
	run := safe()
	run.Advice = result.AdviceCaution
	run.Findings = []result.Finding{{Kind: "config", Severity: result.Caution, Changes: []result.Change{{Path: "query_port", Old: "1", New: "2"}}}}
	NewWithT(t).Expect(printed(0, run)).To(ContainSubstring("query_port"))
}

func TestAHundredTenantsReadLikeOne(t *testing.T) {
	g := NewWithT(t)
	lines := func(text string) int { return strings.Count(text, "\n") }
	one, hundred := fleet(1), fleet(100)
	g.Expect(lines(printed(0, hundred))).To(BeNumerically("<=", lines(printed(0, one))+4))
	g.Expect(lines(read(t, "report.md", hundred))).To(BeNumerically("<=", lines(read(t, "report.md", one))+4))
	g.Expect(strings.Count(read(t, "junit.xml", hundred), "restarted")).To(Equal(2))
	g.Expect(strings.Count(read(t, "report.html", hundred), `class="violation"`)).To(Equal(1))
	g.Expect(strings.Count(read(t, "result.json", hundred), "fe: restarted")).To(Equal(100))

	hundred.Tenants = nil
	g.Expect(read(t, "report.md", hundred)).To(ContainSubstring("| `t1/db1`, and each of 99 more | fe | 0 | 1 |"))
}

func TestMarkdownAnswersAChangeTicket(t *testing.T) {
	for name, c := range map[string]struct {
		edit func(*result.Run)
		says []string
	}{
		"a preflight": {func(*result.Run) {}, []string{
			"| `t1/db1` | fe | 0 | 1 | 0 | 1 | 1 of 1 |", "About 1m30s for each cluster", "Apply the manifests of v1 again",
			"restarts 2 pods (2 fe) in 2 clusters", "No container ran"}},
		"no start times":       {func(r *result.Run) { r.Tenants[0].WindowSeconds, r.Tenants[1].WindowSeconds = 0, 0 }, []string{"There is no estimate", "`--start-time "}},
		"some start time":      {func(r *result.Run) { r.Tenants[0].WindowSeconds = 0 }, []string{"About 1m30s.", "There is none for 1 cluster"}},
		"no preflight":         {func(r *result.Run) { r.Tenants, r.Rehearsal.Rollback = nil, "" }, []string{"--start-time 90s", "The rollback was not rehearsed"}},
		"a restart that waits": {func(r *result.Run) { r.Tenants, r.Restarts, r.Findings[0].Kind = nil, nil, "latent" }, []string{"left to restart later"}},
		"a chart":              {func(r *result.Run) { r.Upgrade.Helm = true }, []string{"`helm rollback RELEASE`"}},
		"no way back": {func(r *result.Run) { r.Findings[0].Kind, r.Findings[0].Message = "version", "has no way back" },
			[]string{"before you go back: 2 clusters has no way back"}},
		"real nodes": {func(r *result.Run) { r.Rehearsal.Nodes = result.NodesReal }, []string{"the containers ran"}},
		"all simulated": {func(r *result.Run) {
			r.Rehearsal = &result.Rehearsal{Database: trace.Simulated, Answers: true, JobsNotRun: []string{"Job/ns/migrate"}, LookAheadSeconds: 43200}
		}, []string{"does not say whether the nodes", "simulated FE", "profile's answers", "did not really run: `Job/ns/migrate`", "for 12h on"}},
	} {
		run := fleet(2)
		c.edit(&run)
		text := read(t, "report.md", run)
		for _, want := range c.says {
			NewWithT(t).Expect(text).To(ContainSubstring(want), name)
		}
	}
}

// withoutCode removes the code blocks and code spans of Markdown.
func withoutCode(t *testing.T, markdown string) string {
	t.Helper()
	ticks := regexp.MustCompile("`+")
	var rest strings.Builder
	var block string
	for line := range strings.Lines(markdown) {
		content := strings.Trim(line, "> \n")
		switch {
		case block != "":
			if content == block {
				block = ""
			}
			continue
		case regexp.MustCompile("^```+[a-z]+$").MatchString(content):
			block = ticks.FindString(content)
			continue
		}
		var span string
		texts, fences := ticks.Split(line, -1), ticks.FindAllString(line, -1)
		for i, text := range texts {
			if span == "" {
				rest.WriteString(text)
			}
			if i < len(fences) && span == "" {
				span = fences[i]
			} else if i < len(fences) && span == fences[i] {
				span = ""
			}
		}
		NewWithT(t).Expect(span).To(BeEmpty(), line)
	}
	NewWithT(t).Expect(block).To(BeEmpty())
	return rest.String()
}

func TestUsersTextStaysText(t *testing.T) {
	const text = "x @team #12 [a](b) www.a1 http://a.example a.example <img> **b** _b_ :+1: ~b~ $b$ &amp; deadbeef1 GH-1 \\ ``` a|b `\nGO  \x1b[2J\u202e\r"
	g, run := NewWithT(t), fleet(1)
	change := result.Change{Path: text, Old: text, New: text, Object: text, By: text, Origin: text}
	run.Scenario, run.Headline, run.Again, run.Upgrade.From = text, text, text, text
	run.Doubts, run.Notes, run.Rehearsal.JobsNotRun = []string{text}, []string{text}, []string{text}
	run.Tenants[0].Components[0].Name = strings.ReplaceAll(text, "\n", " ")
	run.Findings = []result.Finding{
		{Kind: "version", Severity: result.Stop, Object: text, Objects: []string{text, text}, Message: text, Details: []string{text}, Next: text, Changes: []result.Change{change}},
		{Severity: result.Info, Object: text, Message: text},
	}
	run.Invariants = []result.Invariant{{Name: text, Verdict: result.Fail, Accepted: text, Doubts: []string{text},
		Violations: []result.Violation{{Message: text, Details: []string{text}}}}}

	for _, markdown := range []string{read(t, "report.md", run), read(t, "report.md", run, run)} {
		g.Expect(withoutCode(t, markdown)).NotTo(MatchRegexp(`@|#12|\]\(|www|example|<img|[*_~$]b|:\+1|&|deadbeef|GH-1|\\`))
		g.Expect(markdown).NotTo(MatchRegexp(`(?m)^\|.*a\|b`))
	}
	for _, output := range []string{printed(0, run, run), read(t, "report.md", run), read(t, "report.html", run)} {
		g.Expect(output).NotTo(MatchRegexp("[\x1b\u202e\r]"))
	}
	g.Expect(printed(0, run, run)).NotTo(MatchRegexp(`(?m)^GO`))
	g.Expect(read(t, "report.html", run)).NotTo(ContainSubstring("<img>"))
}

func TestALongMarkdownReportIsCutBetweenItsParts(t *testing.T) {
	g, run := NewWithT(t), fleet(1)
	run.Findings = slices.Repeat(run.Findings, 1000)
	g.Expect(read(t, "report.md", run)).To(MatchRegexp(`(?s)The rest is in report.html.*How to roll back.*What was simulated`))

	var many []result.Run
	for i := range 200 {
		run.Scenario = fmt.Sprint("s", i)
		many = append(many, run)
	}
	text := read(t, "report.md", many...)
	g.Expect(len(text)).To(BeNumerically("<", 65536))
	g.Expect(withoutCode(t, text)).To(HaveSuffix("\nThe rest is in report.html.\n"))
}

func TestWhatIsToBePastedIsNotWrapped(t *testing.T) {
	const (
		answer  = `  - {exec: 'a command that is longer than a narrow terminal', body: "''"}`
		command = "rolldrill run 'a folder with  a long name/plan/staged-upgrade.yaml'"
	)
	run := fleet(1)
	run.Doubts = []string{"add this:\n" + answer}
	run.Findings[0].Next = "Rehearse the plan: " + command
	NewWithT(t).Expect(printed(40, run)).To(And(ContainSubstring(answer), ContainSubstring(command)))
	NewWithT(t).Expect(read(t, "report.md", run)).To(And(ContainSubstring(answer), ContainSubstring("`"+command+"`")))
}
