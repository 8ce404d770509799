package invariant_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/internal/invariant"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

const (
	oldOperator = "operator v1"
	chart       = "chart db 2.0.0"
)

// upgrade ends a setup in which release v1 ran, and starts v2.
func upgrade(s *story) *story {
	s.AllKinds = true
	s.add(trace.Event{Step: &trace.Step{Action: "operator", Target: "v1", Setup: true}})
	s.add(trace.Event{Write: &trace.Write{By: oldOperator, Verb: "get", Code: 200}})
	return s.add(trace.Event{Step: &trace.Step{Action: "operator", Target: "v2"}})
}

// owned has the operator make an object for the cluster whose name its own starts with.
func owned(s *story, kind, name, spec string) *story {
	cluster, _, _ := strings.Cut(name, "-")
	return s.create(operator, trace.Object{Kind: kind, Name: name, Owner: s.live[cluster].UID, Spec: rawOrNil(spec)})
}

func rawOrNil(text string) json.RawMessage {
	if text == "" {
		return nil
	}
	return json.RawMessage(text)
}

func respec(s *story, by, name, spec string) *story {
	return s.edit(by, name, func(o *trace.Object) { o.Spec = json.RawMessage(spec) })
}

// filesOf reads pairs such as "db.conf:port=1", for an entry of a config, and "key=value", for a file that is not parsed.
func filesOf(pairs ...string) map[string]trace.File {
	files := map[string]trace.File{}
	for _, pair := range pairs {
		path, value, _ := strings.Cut(pair, "=")
		name, key, isConfig := strings.Cut(path, ":")
		file := files[name]
		file.Digest += fmt.Sprintf("%x", pair)
		if isConfig {
			file.Entries = append(file.Entries, [2]string{key, value})
		}
		files[name] = file
	}
	return files
}

func withFiles(s *story, kind, name string, pairs ...string) *story {
	return s.create(chart, trace.Object{Kind: kind, Name: name, Files: filesOf(pairs...)})
}

func refile(s *story, by, name string, pairs ...string) *story {
	return s.edit(by, name, func(o *trace.Object) { o.Files = filesOf(pairs...) })
}

// retemplate has a writer give a workload the pod spec with these fields.
func retemplate(s *story, by, set, fields string) *story {
	return respec(s, by, set, `{"template":{"spec":{`+fields+`}}}`)
}

const plainContainer = `"containers":[{"image":"db:1.0","name":"db"}]`

func withVolume(source string) string {
	return plainContainer + `,"volumes":[{"name":"v",` + source + `}]`
}

func inContainer(field string) string {
	return `"containers":[{"image":"db:1.0","name":"db",` + field + `}]`
}

// using is a cluster whose be pods have a spec with these fields, beside a ConfigMap and a Secret that a chart made.
func using(fields string) *story {
	s := withFiles(running("a"), "ConfigMap", "conf", "db.conf:port=1", "db.conf:mode=x", "other=1")
	withFiles(s, "Secret", "login", "user=u", "password=hunter2")
	return retemplate(s, operator, "a-be", fields).roll("a-be")
}

// reread records that the CRD makes the spec of cluster "a" read differently.
func reread(s *story, spec string) *story {
	s.add(trace.Event{Reread: &trace.Reread{Of: s.live["a"].UID, Before: s.live["a"].Spec, After: json.RawMessage(spec)}})
	return respec(s, "", "a", spec)
}

// A findingCase is a story, and all its findings, each as "severity kind object message".
type findingCase struct {
	name  string
	story *story
	want  []string
}

func linesOf(run result.Run) []string {
	var lines []string
	for _, f := range run.Findings {
		lines = append(lines, fmt.Sprintf("%s %s %s %s", f.Severity, f.Kind, f.Object, f.Message))
	}
	return lines
}

func judged(s *story) result.Run { return invariant.Judge(s.end(trace.Invariant{Name: "no-harm"})) }

// find also holds each case to what is true of all findings: the advice is the worst of them, no-harm fails for a stop,
// those that matter have a next step, and a trace that is cut short neither says go nor makes up a stop.
func find(t *testing.T, cases []findingCase) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			g := NewWithT(t)
			run := judged(c.story)
			g.Expect(linesOf(run)).To(Equal(c.want))
			g.Expect(run.Doubts).To(BeEmpty())

			advice := result.AdviceGo
			if c.want != nil && !strings.HasPrefix(c.want[0], "info") {
				advice = result.Advice(strings.Fields(c.want[0])[0])
			}
			g.Expect(run.Advice).To(Equal(advice))
			g.Expect(run.Verdict == result.Fail).To(Equal(advice == result.AdviceStop))
			g.Expect(run.Headline).To(MatchRegexp(`^(Upgrading v1 to v2|This scenario) would \w[^\x00\n]*\.$`))
			for _, f := range run.Findings {
				g.Expect(f.Next != "" || f.Severity == result.Info).To(BeTrue(), f.Message)
				g.Expect(f.Changes).NotTo(ContainElement(HaveField("Author", BeEmpty())))
			}

			cut, whenCut := c.story.Trace, []result.Advice{result.AdviceUnknown}
			if advice == result.AdviceStop {
				whenCut = append(whenCut, advice)
			}
			for length := range c.story.Events {
				cut.Events = c.story.Events[:length]
				got := invariant.Judge(&cut).Advice
				g.Expect(got).To(BeElementOf(whenCut), "cut at %d", length)
			}
		})
	}
}
