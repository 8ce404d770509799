package dump_test

import (
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/internal/dump"
	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/profile"
)

const planted = `
apiVersion: example.com/v1
kind: DB
metadata: {name: db}
spec:
  serviceAccount: starrocks
  mounts: [login, conf]
  command:
    - mysql -h fe -pLEAKa -e "SET PASSWORD = PASSWORD('LEAKb'); CREATE USER a IDENTIFIED BY 'LEAKc'"
    - "curl -H 'Authorization: Bearer LEAKd' redis://:LEAKe@host postgres://u:LEAK$f@db root:LEAKg@tcp(db)/x"
    - --password
    - LEAKh
  env:
    - {value: LEAKi, name: ROOT_PASSWORD}
    - {name: GOOGLE_CREDENTIALS, value: LEAKj}
    - {name: PASSWORD_ROOT, value: LEAKk}
    - {name: SSL_PASSPHRASE, value: LEAKl}
    - {name: MYSQL_PWD, value: q7}
    - {name: OTHER, value: "x LEAKm-unused y"}
---
apiVersion: v1
kind: Secret
metadata:
  name: login
  ownerReferences: [{apiVersion: external-secrets.io/v1, kind: ExternalSecret, name: login, uid: x}]
stringData: {username: starrocks, port: "9030", password: LEAKn}
---
apiVersion: v1
kind: Secret
metadata: {name: unused}
stringData: {anything: LEAKm-unused}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: conf}
binaryData: {blob: cGFzc3dvcmQ9TEVBS28=}
data:
  key: LEAKn
  ports.json: '[{"name": "LEAKr", "value": 8080}]'
  fe.conf: "query_port = 9030\nmeta_dir = /opt/starrocks/meta"
  app.yaml: "password: |\n  LEAKp\nport: 1\n"
  site.xml: "<name>fs.azure.account.key.a.example.net</name><value>LEAKq</value>"
`

// share returns some objects as import saves them, and its list of what it kept.
func share(g *WithT, text string, p profile.Profile, keep ...string) (objects, kept string) {
	var problems input.Problems
	selected := dump.Select(input.ParseManifests("f", []byte(text), &problems), dump.IsCustom, &problems)
	saved, list, err := selected.Shareable(&p, keep)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(input.ParseManifests("shared", saved, &problems)).To(HaveLen(len(selected.Objects)))
	g.Expect(problems).To(BeEmpty())
	return string(saved), string(list)
}

func TestShareableKeepsTheBlankLinesAtTheEndOfAnObject(t *testing.T) {
	const text = "apiVersion: example.com/v1\nkind: DB\nmetadata:\n  name: a\nspec: |+\n  1\n\n---\napiVersion: example.com/v1\nkind: DB\nmetadata:\n  name: b\n"
	g := NewWithT(t)
	objects, _ := share(g, text, profile.Profile{})
	g.Expect(objects).To(Equal(text))
}

func TestShareableHoldsNoSecretAndStillWorks(t *testing.T) {
	g := NewWithT(t)
	objects, kept := share(g, planted, profile.Profile{SafeSettings: []string{"meta_dir"}})
	g.Expect(objects + kept).NotTo(Or(ContainSubstring("LEAK"), ContainSubstring("q7"), ContainSubstring("cGFzc3dvcmQ9")))
	g.Expect(objects).To(And(
		ContainSubstring("serviceAccount: starrocks"), ContainSubstring("query_port = 9030"), ContainSubstring("/opt/starrocks/meta"),
		MatchRegexp(`password: \|\n +redacted\w+\n +port: 1`), ContainSubstring("IDENTIFIED BY 'redacted")))
	g.Expect(kept).To(And(ContainSubstring("meta_dir: /opt/starrocks/meta\n"), ContainSubstring("query_port: 9030\n")))
}

const named = `
apiVersion: example.com/v1
kind: DB
metadata: {name: db, labels: {team: storage, owner-token: a8Fk2LmQ9z}}
spec:
  selector: {owner-token: a8Fk2LmQ9z}
  eviction: allkeys-lru
  mounts: [conf, login]
  env: [{name: MODE, value: turbo}, {name: LICENSE_KEY, value: trial}, {name: COPY, value: opensesame}, {name: AGAIN, value: opensesame}, {name: RETRIES, value: "48151623"}]
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: conf}, data: {db.conf: "engine = rocks\npassword = letmein\nadmin_pin = 4711\n"}}
---
{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {a: opensesame, b: "48151623"}}
`

func TestEqualValuesGetEqualWords(t *testing.T) {
	g := NewWithT(t)
	objects, _ := share(g, named, profile.Profile{})
	wordAfter := func(text string) string {
		match := regexp.MustCompile(text + `\s*(?:value: )?(redacted\w+)`).FindStringSubmatch(objects)
		g.Expect(match).NotTo(BeNil(), text)
		return match[1]
	}
	g.Expect(wordAfter("COPY")).To(And(Equal(wordAfter("AGAIN")), Equal(wordAfter(" a:")), Not(Equal(wordAfter("MODE")))))
	g.Expect(wordAfter("RETRIES")).To(Equal(wordAfter(" b:")))
	g.Expect(strings.Count(objects, wordAfter("owner-token:"))).To(Equal(2))
	g.Expect(objects).To(ContainSubstring("team: storage"))
}

func TestTheUserCanKeepValuesByName(t *testing.T) {
	g := NewWithT(t)
	objects, kept := share(g, named, profile.Profile{SafeSettings: []string{"COPY"}}, "MODE", "LICENSE_KEY", "db.conf", "evict*")
	for _, text := range []string{objects, kept} {
		g.Expect(text).To(And(ContainSubstring("turbo"), ContainSubstring("trial"), ContainSubstring("rocks"), ContainSubstring("allkeys-lru")))
		g.Expect(text).NotTo(MatchRegexp("letmein|4711|opensesame"))
	}
}

func TestTheEnumsOfACRDStay(t *testing.T) {
	g, problems := NewWithT(t), &input.Problems{}
	selected := dump.Select(input.ParseManifests("f", []byte(named), problems), dump.IsCustom, problems)
	for words, want := range map[string]bool{"": false, "allkeys-lru": true} {
		selected.Allow(strings.Fields(words))
		objects, _, err := selected.Shareable(&profile.Profile{}, nil)
		g.Expect(strings.Contains(string(objects), "eviction: allkeys-lru"), err).To(Equal(want))
	}
}

const rendered = `
{apiVersion: example.com/v1, kind: DB, metadata: {name: db}, spec: {greeting: "GREETING to:GUEST"}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, annotations: {example.com/hash: "123456789"}, ownerReferences: [{apiVersion: example.com/v1, kind: DB, name: db, uid: u}]}
spec:
  template:
    spec:
      containers:
        - name: db
          command: [/opt/db/start.sh, serve, --motd=GREETING, GUEST, "ADDED:ADDED"]
          env: [{name: CONF, value: /etc/db}, {name: BY_HAND, value: ADDED}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: db, ownerReferences: [{apiVersion: example.com/v1, kind: DB, name: db, uid: u}]}
data: {db.conf: "user ADDED\n"}
`

func TestWhatAnOperatorWroteStaysWhereThatIsPlain(t *testing.T) {
	g := NewWithT(t)
	objects, _ := share(g, strings.NewReplacer("GREETING", "opensesame", "GUEST", "bob", "ADDED", "letmein").Replace(rendered), profile.Profile{})
	g.Expect(objects).To(And(ContainSubstring("/opt/db/start.sh"), ContainSubstring("- serve"), ContainSubstring("--motd=redacted"), ContainSubstring("/etc/db")))
	g.Expect(objects).NotTo(MatchRegexp("opensesame|bob|letmein|123456789"))

	objects, _ = share(g, strings.NewReplacer("GREETING", "none", "to:GUEST", "1", "GUEST", "1", "ADDED:ADDED", "2", "ADDED", "off").Replace(rendered), profile.Profile{})
	g.Expect(objects).To(And(Not(ContainSubstring("redacted")), ContainSubstring("123456789")))
}
