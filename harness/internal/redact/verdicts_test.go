package redact_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/rolldrill/rolldrill/harness/internal/invariant"
	"github.com/rolldrill/rolldrill/harness/internal/recorder"
	"github.com/rolldrill/rolldrill/harness/internal/redact"
	"github.com/rolldrill/rolldrill/harness/profile"
	"github.com/rolldrill/rolldrill/harness/trace"
)

var (
	quotedString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	partOfString = regexp.MustCompile(`[A-Za-z]+|[\d.]+`)
)

// stringsOf returns each string of a trace's events, and each word and number in those.
func stringsOf(g *WithT, tr *trace.Trace) []string {
	events := slices.Clone(tr.Events)
	for i, e := range events {
		events[i] = trace.Event{Step: e.Step, Object: e.Object, SQL: e.SQL, Member: e.Member, View: e.View}
	}
	raw, err := json.Marshal(events)
	g.Expect(err).NotTo(HaveOccurred())
	seen := map[string]bool{}
	var found []string
	for _, quoted := range quotedString.FindAllString(string(raw), -1) {
		var text string
		if !seen[quoted] && json.Unmarshal([]byte(quoted), &text) == nil {
			found = append(append(found, text), partOfString.FindAllString(text, -1)...)
		}
		seen[quoted] = true
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// recordAgain records a trace as if a Secret with some values had been seen before one of its events, and reads the file.
func recordAgain(g *WithT, tr *trace.Trace, learnAt int, secrets ...string) *trace.Trace {
	secret := &corev1.Secret{StringData: map[string]string{}}
	for _, value := range secrets {
		secret.StringData[value] = value
	}
	return recordAfter(g, tr, learnAt, func(r *redact.Redactor) { r.LearnSecret(secret) })
}

// recordAfter records a trace with a Redactor that learns something before one of its events, and reads the file.
func recordAfter(g *WithT, tr *trace.Trace, learnAt int, learn func(*redact.Redactor)) *trace.Trace {
	var file bytes.Buffer
	journal, err := recorder.NewJournal(&file, tr.Header)
	g.Expect(err).NotTo(HaveOccurred())
	// Masking works in place, and so needs a copy.
	raw, err := json.Marshal(tr.Events)
	g.Expect(err).NotTo(HaveOccurred())
	var events []trace.Event
	g.Expect(json.Unmarshal(raw, &events)).To(Succeed())
	for i, e := range events {
		if i == learnAt {
			learn(journal.Secrets)
		}
		if e.Object != nil {
			journal.Secrets.Object(e.Object)
		}
		if e.Twin != nil {
			for _, o := range e.Twin.Objects {
				journal.Secrets.Object(o)
			}
		}
		if e.View != nil {
			e.View.Spec = journal.Secrets.Field("spec", e.View.Spec)
		}
		journal.Add(e)
	}
	recorded, err := trace.Read(&file)
	g.Expect(err).NotTo(HaveOccurred())
	return recorded
}

// outcome lists the verdicts of a trace, and its restarts with their causes.
func outcome(tr *trace.Trace) []string {
	run := invariant.Judge(tr)
	var lines []string
	for _, inv := range run.Invariants {
		lines = append(lines, fmt.Sprint(inv.Name, " ", inv.Verdict, " ", len(inv.Violations)))
	}
	for _, r := range run.Restarts {
		lines = append(lines, fmt.Sprint(r.Pod, " ", r.Causes))
	}
	return lines
}

func findings(tr *trace.Trace) []string {
	var lines []string
	for _, f := range invariant.Judge(tr).Findings {
		lines = append(lines, fmt.Sprint(f.Severity, " ", f.Kind, " ", f.Object))
	}
	return lines
}

func TestNoSecretChangesTheOutcomeOfAStoredTrace(t *testing.T) {
	files, _ := filepath.Glob("../../../scenarios/testdata/traces/*.gz")
	NewWithT(t).Expect(files).NotTo(BeEmpty())
	// Neighbours are mostly variants of one scenario, so a sample stands for all.
	for group := range slices.Chunk(files, 8) {
		name := group[0]
		t.Run(filepath.Base(name), func(t *testing.T) {
			t.Parallel()
			g := NewWithT(t)
			compressed, err := os.ReadFile(name)
			g.Expect(err).NotTo(HaveOccurred())
			content, err := gzip.NewReader(bytes.NewReader(compressed))
			g.Expect(err).NotTo(HaveOccurred())
			stored, err := trace.Read(content)
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(outcome(recordAgain(g, stored, 0, stringsOf(g, stored)...))).To(Equal(outcome(stored)))

			asFreeText, err := json.Marshal(map[string][]string{"notes": stringsOf(g, stored)})
			g.Expect(err).NotTo(HaveOccurred())
			masked := recordAfter(g, stored, 0, func(r *redact.Redactor) { r.LearnValues(asFreeText, nil) })
			g.Expect(append(outcome(masked), findings(masked)...)).To(Equal(append(outcome(stored), findings(stored)...)))
		})
	}
}

// smallRun is an upgrade of one bare pod, in which each invariant reads some string of the profile or of an object.
func smallRun() *trace.Trace {
	tr := &trace.Trace{Header: trace.Header{
		Database: trace.Simulated,
		Profile: profile.Profile{
			Resources:  []string{"DB"},
			Components: []profile.Component{{Name: "main", Container: "server", Image: "spec.build.custom"}},
			Pause:      &profile.Switch{Annotation: "mode", Value: "frozen"},
			Healthy:    &profile.Signal{Field: "status.checks[Serving].state", Value: "green"},
			Versions:   &profile.Versions{Forbidden: []profile.Hop{{From: "1.x", To: "3.x"}}},
			Database:   "starrocks",
			Hooks:      []profile.Hook{{Setting: "balance", Value: "none"}, {Pre: `BACKUP \d+ BY '\w+'`}},
			Config: []profile.ConfigRule{{Files: "*.toml", List: "store", Aliases: map[string]string{"remote": "shared"},
				Stale: []profile.Stale{{Field: "folder", When: "backend", Is: []string{"MINIO"}}}}},
		},
		Invariants: []trace.Invariant{
			{Name: "no-restart", Allow: []string{"spec.containers[server]", "spec.tolerations[dedicated]"}},
			{Name: "version-path"}, {Name: "hooks"}, {Name: "settings-restored"}, {Name: "config-valid"}, {Name: "converges"},
			{Name: "honest-status"}, {Name: "paused-untouched"}, {Name: "read-only", Of: "dry run"},
			{Name: "values-survive", Values: []trace.Value{
				{Object: "DB/ns/db", Field: "spec.owner"},
				{Object: "DB/ns/db", Field: "metadata.labels[tier]", MovesTo: "spec.tier"},
				{Object: "DB/ns/db", Field: "spec.helper", MovesTo: "spec.sidecar.image"},
			}},
		},
	}}
	add := func(e trace.Event) {
		e.Seq = len(tr.Events) + 1
		e.Rev = int64(e.Seq)
		tr.Events = append(tr.Events, e)
	}
	cluster := func(spec string, labels, annotations map[string]string) {
		add(trace.Event{Object: &trace.Object{
			Kind: "DB", Namespace: "ns", Name: "db", UID: "db", Custom: true, Labels: labels, Annotations: annotations,
			Spec: []byte(spec), Status: []byte(`{"checks":[{"key":"Serving","state":"green"}]}`),
		}})
	}
	pod := func(tag, digest string, gone bool) {
		add(trace.Event{Object: &trace.Object{
			Kind: "Pod", Namespace: "ns", Name: "db-0", UID: tag, Owner: "db", Gone: gone, Pod: &trace.Pod{Ready: true},
			Spec: fmt.Appendf(nil, `{"containers":[{"env":[{"name":"SUM","value":%q}],"image":"postgres:%s","name":"server"}],`+
				`"tolerations":[{"key":"dedicated","value":%[1]q}],"volumes":[{"configMap":{"name":"files"},"name":"conf"}]}`, digest, tag),
			Annotations: map[string]string{"sum": digest},
		}})
	}
	set := func(value string) {
		const by = "operator v2"
		add(trace.Event{SQL: &trace.SQL{Database: "ns/fe", By: by, Text: "SET balance = " + value, Key: "balance", Value: value}})
		add(trace.Event{Member: &trace.Member{
			Database: "ns/fe", Host: "h", Pod: "db-0", Voter: true, Leader: true, Alive: true, Settings: map[string]string{"balance": value},
		}})
	}
	const upgraded = `{"build":{"custom":"postgres:3.0.0"},"owner":"alice","sidecar":{"image":"agent:7"},"tier":"gold"}`
	cluster(`{"build":{"custom":"postgres:1.0.0"},"helper":"agent:7","owner":"alice"}`, map[string]string{"tier": "gold"}, nil)
	pod("1.0.0", "1a2b3c", false)
	add(trace.Event{Object: &trace.Object{Kind: "ConfigMap", Namespace: "ns", Name: "files", UID: "files", Files: map[string]trace.File{
		"db.toml-1a2b3c": {Digest: "1", Entries: [][2]string{{"store[shared].name", "shared"}, {"store[shared].backend", "disk"}}},
		"db.toml-4d5e6f": {Digest: "2", Entries: [][2]string{
			{"store[shared].name", "shared"}, {"store[shared].backend", "minio"}, {"store[shared].folder", "/data"}, {"store[remote].name", "remote"},
		}},
	}}})
	set("even")
	add(trace.Event{Step: &trace.Step{Action: "exec", Target: "tool dry run"}})
	add(trace.Event{Step: &trace.Step{Action: "patch"}})
	cluster(upgraded, nil, nil)
	set("none")
	add(trace.Event{SQL: &trace.SQL{Database: "ns/fe", By: "operator v2", Text: "BACKUP 2000 BY 'hunter'"}})
	pod("1.0.0", "1a2b3c", true)
	pod("3.0.0", "4d5e6f", false)
	set("even")
	add(trace.Event{Step: &trace.Step{Action: "pause"}})
	cluster(upgraded, nil, map[string]string{"mode": "frozen"})
	add(trace.Event{End: true})
	return tr
}

func TestNoSingleSecretChangesAnOutcomeWheneverItIsLearnt(t *testing.T) {
	g, plain := NewWithT(t), smallRun()
	want := outcome(plain)
	g.Expect(want[:len(plain.Invariants)]).To(Equal([]string{
		"no-restart pass 0", "version-path fail 1", "hooks pass 0", "settings-restored pass 0", "config-valid fail 2", "converges pass 0",
		"honest-status pass 0", "paused-untouched pass 0", "read-only pass 0", "values-survive pass 0",
	}))
	all := stringsOf(g, plain)
	for _, secret := range all {
		g.Expect(outcome(recordAgain(g, plain, 0, secret))).To(Equal(want), secret)
	}
	for at := range plain.Events {
		g.Expect(outcome(recordAgain(g, plain, at, all...))).To(Equal(want), "all are learnt before event %d", at)
	}
}

func TestWhatAPatternMatchesStaysMasked(t *testing.T) {
	g := NewWithT(t)
	g.Expect(json.Marshal(recordAgain(g, smallRun(), 0, "hunter", "alice"))).NotTo(MatchRegexp("hunter|alice"))
}

func TestAnAttemptIsComparedWithTheProfileBeforeItIsMasked(t *testing.T) {
	g := NewWithT(t)
	header := trace.Header{Profile: profile.Profile{Harmless: []profile.Harmless{{Exec: "brokerctl *"}, {Name: "*.hooks.example.com"}}}}
	r := redact.ForTrace(header)
	r.LearnSecret(&corev1.Secret{StringData: map[string]string{"user": "broker", "hook": "a1.hooks.example.com", "host": "192.0.2.7"}})
	for a, isHarmless := range map[trace.Attempt]bool{
		{Kind: trace.AttemptExec, Target: "Pod/ns/a", Request: "brokerctl status"}: true,
		{Kind: trace.AttemptExec, Target: "Pod/ns/a", Request: "brokeradm status"}: false,
		{Kind: trace.AttemptLookup, Target: "a1.hooks.example.com"}:                true,
		{Kind: trace.AttemptDial, Target: "192.0.2.7", Port: 443}:                  false,
	} {
		r.Attempt(&a)
		g.Expect(a.Target + a.Request).NotTo(MatchRegexp(`broker|hooks|192\.`))
		run := invariant.Judge(&trace.Trace{Header: header, Events: []trace.Event{{Attempt: &a}}})
		g.Expect(slices.Contains(slices.Collect(maps.Values(run.DoubtKinds)), trace.DoubtAttempt)).To(Equal(!isHarmless), "%+v", a)
	}
}
