package redact_test

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/internal/config"
	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/internal/redact"
	"github.com/rolldrill/rolldrill/harness/profile"
	"github.com/rolldrill/rolldrill/harness/trace"
)

const usersObjects = `
apiVersion: example.com/v1
kind: DB
metadata: {name: db, labels: {owner: a8Fk2LmQ9z}}
spec:
  env:
    - {name: GREETING, value: opensesame}
    - {name: ROLE, value: server}
    - {name: LOGS, value: /opt/db}
    - {name: HOOK, value: "https://hooks.example.com/t/X7fk29Lq"}
    - {name: OPTS, value: "-Xmx8g -Dwho=some one"}
    - {name: MODE, value: turbo}
    - {name: ENGINE, value: rocks}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: conf}
data:
  db.conf: "# The connection is kept.\nword = letmein\nlogin alice swordfish\n"
  db.toml: 'word = "tab\there"'
  key.properties: "c2VjcmV0a2V5MTIz==\n"
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, annotations: {example.com/checksum: 9f8e7d6c5b4a}, ownerReferences: [{apiVersion: example.com/v1, kind: DB, name: db, uid: u}]}
spec: {template: {spec: {containers: [{name: db, command: [/opt/db/stop.sh, gently], env: [{name: BY_HAND, value: k3Jd82nfQ}]}]}}}
`

func taught(g *WithT) *redact.Redactor {
	var problems input.Problems
	r := redact.ForTrace(trace.Header{Profile: profile.Profile{SafeSettings: []string{"ENGINE"}}}, "MODE")
	r.LearnManifests(input.ParsePacked("f", []byte(usersObjects), &problems))
	g.Expect(problems).To(BeEmpty())
	return r
}

func TestTheUsersFreeTextIsMaskedWhereverItIsCopied(t *testing.T) {
	g := NewWithT(t)
	r := taught(g)
	for _, text := range []string{
		"opensesame", "--motd=opensesame", `{"conf":"a\nletmein\n"}`, "b3BlbnNlc2FtZQ==", "token X7fk29Lq.", "login alice swordfish", "k3Jd82nfQ", "a8Fk2LmQ9z",
	} {
		spec, err := json.Marshal(map[string]string{"note": text})
		g.Expect(err).NotTo(HaveOccurred())
		for _, masked := range []string{r.Text(text), string(r.Field("spec", spec))} {
			g.Expect(masked).To(And(ContainSubstring("[masked "), Not(MatchRegexp("opensesame|letmein|b3Blbn|X7fk|swordfish|k3Jd|a8Fk"))), text)
		}
	}
	g.Expect(r.Text("-Xmx8g -Dwho=some one")).To(MatchRegexp(`^-Xmx8g -Dwho=\[masked \w+] \[masked \w+]$`))
}

func TestWhatTheOperatorWroteStaysReadable(t *testing.T) {
	g := NewWithT(t)
	r := taught(g)
	const log = "The connection to db-server-0 is kept; servers run /opt/db/stop.sh gently, in turbo mode, on rocks, with 9f8e7d6c5b4a"
	g.Expect(r.Text(log)).To(Equal(log))
	const spec = `{"ports":[{"name":"server"}],"selector":{"role":"server"},"serviceName":"server","type":"server"}`
	g.Expect(r.Field("spec", []byte(spec))).To(MatchJSON(spec))
}

func TestAConfigFileAndALabelAreMaskedAsTheyAreRecorded(t *testing.T) {
	g := NewWithT(t)
	o := &trace.Object{Labels: map[string]string{"owner": "a8Fk2LmQ9z"}, Spec: []byte(`{"selector":{"owner":"a8Fk2LmQ9z"}}`), Files: map[string]trace.File{}}
	for name, text := range map[string]string{"db.toml": `word = "tab\there"`, "key.properties": "c2VjcmV0a2V5MTIz==\n"} {
		entries, err := config.Flatten(name, text)
		g.Expect(entries, err).To(HaveLen(1))
		o.Files[name] = trace.File{Entries: entries}
	}
	taught(g).Object(o)
	g.Expect(json.Marshal(o)).NotTo(MatchRegexp("a8Fk|here|c2Vj"))
	g.Expect(o.Spec).To(MatchJSON(`{"selector":{"owner":"` + o.Labels["owner"] + `"}}`))
}

func TestAChartsDefaultsAreNoSecret(t *testing.T) {
	r := redact.New()
	r.LearnValues([]byte(`{"config":"heap = large\nword = letmein\n"}`), []byte(`{"config":"heap = large\n"}`))
	NewWithT(t).Expect(r.Text("large letmein")).To(MatchRegexp(`^large \[masked \w+]$`))
}

func TestARestoredRedactorMasksAlike(t *testing.T) {
	g := NewWithT(t)
	first, second := taught(g), taught(g)
	first.Snapshot()(second)
	g.Expect(second.Text("opensesame X7fk29Lq")).To(Equal(first.Text("opensesame X7fk29Lq")))
}
