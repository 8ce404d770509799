package dump_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/internal/dump"
	"github.com/rolldrill/rolldrill/harness/internal/input"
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
  fe.conf: "query_port = 9030\nmeta_dir = /opt/starrocks/meta"
  app.yaml: "password: |\n  LEAKp\nport: 1\n"
  site.xml: "<name>fs.azure.account.key.a.example.net</name><value>LEAKq</value>"
`

func TestShareableKeepsTheBlankLinesAtTheEndOfAnObject(t *testing.T) {
	const text = "apiVersion: example.com/v1\nkind: DB\nmetadata:\n  name: a\nspec: |+\n  x\n\n---\napiVersion: example.com/v1\nkind: DB\nmetadata:\n  name: b\n"
	var problems input.Problems
	selected := dump.Select(input.ParseManifests("f", []byte(text), &problems), dump.IsCustom, &problems)
	NewWithT(t).Expect(selected.Shareable()).To(BeEquivalentTo(text))
}

func TestShareableHoldsNoSecretAndStillWorks(t *testing.T) {
	g := NewWithT(t)
	var problems input.Problems
	text, err := dump.Select(input.ParseManifests("f", []byte(planted), &problems), dump.IsCustom, &problems).Shareable()
	g.Expect(string(text), err).NotTo(Or(ContainSubstring("LEAK"), ContainSubstring("q7"), ContainSubstring("cGFzc3dvcmQ9")))
	g.Expect(string(text)).To(And(
		ContainSubstring("serviceAccount: starrocks"), ContainSubstring("query_port = 9030"), ContainSubstring("/opt/starrocks/meta"),
		MatchRegexp(`password: \|\n +redacted\w+\n +port: 1`), ContainSubstring("PASSWORD('redacted")))
	g.Expect(input.ParseManifests("shared", text, &problems)).To(HaveExactElements(HaveField("Name", "db"), HaveField("Name", "login"), HaveField("Name", "conf")))
	g.Expect(problems).To(BeEmpty())
}
