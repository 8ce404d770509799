package freetext

import (
	"encoding/json"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"go.yaml.in/yaml/v3"

	"github.com/rolldrill/rolldrill/hack/mutate"
	"github.com/rolldrill/rolldrill/harness/internal/input"
)

const names = `{kind: DB, metadata: {name: db, namespace: shop}, spec: {env: [{name: POD_IP}]}}`

// filtered returns a text with an X for each word that is replaced.
func filtered(name, text string) string {
	f := NewFilter([]string{"run_mode", "log.*"}, nil)
	f.AllowIdentifiers(input.ParseOne("", []byte(names), &input.Problems{}).Peek(""))
	never := func(string) bool { return false }
	return f.Replace(Text{Node: input.Text(text), Name: name}, Replacer{Mask: func(string) string { return "X" }, IsSecret: never, HasSecret: never})
}

func TestWhatIsKnownToBeSafeStays(t *testing.T) {
	for _, text := range []string{
		"", "9030", "-1", "0.75", "1e-7", "1_000_000", "0o644", "10737418240", "2Gi", "500m", "1h30m", "80%", "v1.2.3", "0 */5 * * *", "2024-05-01T10:00:00Z", "10.0.0.0/8", "::1",
		"🚀", "-----", "true", "Off", "INFO", "IfNotPresent", "/bin/sh", "db", "db.shop.svc.cluster.local:9030", "http://db:8030", "$(POD_IP)", "${POD_IP}:80",
		"--verbose", "-c", "--port=9030", "-Xmx8g -XX:+UseG1GC -Dlog4j2.formatMsgNoLookups=true", "redacted0123abcd", "--run_mode=shared_data",
	} {
		NewWithT(t).Expect(filtered("SETTING", text)).To(Equal(text))
	}
}

func TestAllElseIsReplaced(t *testing.T) {
	for text, want := range map[string]string{
		"changeme": "X", "correct horse": "X X", "a=b": "X", "@#$%^&!": "X", "$NotDeclared": "X", "4111111111111111": "X", "1234-5678-9012": "X",
		"db:hunter2": "X", "-phunter": "X", "-pSummer=1": "X", "--aB3dE5fG7h": "X", "/services/hook": "/X", "https://db/hook/abc": "https://X", "db.letmein": "X",
		"postgres://db:shop@db": "postgres://X", "--login=admin": "--login=X", "--pin=4711": "--pin=X", "-Dpassword=db": "-Dpassword=X",
		"пароль": "X", "'quoted',": "'X',", "aGVsbG8=": "X", "<Marigold7>": "X",
	} {
		NewWithT(t).Expect(filtered("SETTING", text)).To(Equal(want), text)
	}
}

func TestANameMayMakeASafeValueUnsafe(t *testing.T) {
	for setting, want := range map[string]string{
		"DB_PASSWORD_PROD=123456": "X", "adminPin=4711": "X", "API_KEY=20240101": "X", "DB_PASS=shop": "X", "MYSQL_PWD=default": "X",
		"existingSecret=db": "db", "USE_PASSWORD=true": "true", "password_length=12": "12", "PASSWORD=$(POD_IP)": "$(POD_IP)", "token_ttl=3600": "3600",
		"PGPASS=83920174": "X", "TOKEN_PROD=83920174": "X", "SMTP_PASSWORD=Winter7=green\n": "X\n", "AES_KEY=[12,201]": "X",
		"maxKeys=10000": "10000", "passwordLength=1024": "1024", "passwordSecret=db": "db",
		"log.dir=/var/log": "/var/log", "log.token=abcd": "X", "keepalive_ping=5000": "5000",
	} {
		name, text, _ := strings.Cut(setting, "=")
		NewWithT(t).Expect(filtered(name, text)).To(Equal(want), setting)
	}
}

// files has the same files as the user wrote them, and filtered.
var files = []struct{ name, text, want string }{
	{"fe.conf", "# mine\r\nport = 9030 # or so\r\nrun_mode=shared_data # why\r\n#old = a,b=c\r\nopts=\"-Xmx1g -Da=b\"\r\n",
		"# X\r\nport = 9030 # or X\r\nrun_mode=shared_data # X\r\n#old = X\r\nopts=\"-Xmx1g -Da=X\"\r\n"},
	{"config", "[s3]\nid = 'a b'\nlist = [\n  \"c\", 1,\n]\ninline = {user = \"e\", n = 2}\n", "[s3]\nid = 'X X'\nlist = [\n  \"X\", 1,\n]\ninline = {user = \"X\", n = 2}\n"},
	{"config", `log-level = "loud"`, `log-level = "X"`},
	{"app.yaml", "a: &k word\nb: *k\npins:\n  - 12\npin:\n  - 4711\nc: {d: e, f: [g]}\nh: |\n  some text\n", "a: &X X\nb: *X\npins:\n  - 12\npin:\n  - X\nc: {d: X, f: [X]}\nh: |\n  X text\n"},
	{"a.json", `{"a": "b\/c", "pin": 4711, "n": 1e3, "env": [{"name": "run_mode", "value": "x"}], "9f8e7d6c5b4a": {"in": "{\"k\": \"v\"}"}}`,
		`{"a": "X", "pin": "X", "n": 1e3, "env": [{"name": "X", "value": "x"}], "X": {"in": "{\"k\": \"X\"}"}}`},
	{"site.xml", "<?xml version=\"1.0\"?>\n<!-- hint --><p id='q'><name>a.pin</name><value>\n 4711\n</value><c><![CDATA[a<b]]></c><d>x&amp;y</d></p>",
		"<?xml version=\"1.0\"?>\n<!-- X --><p id='X'><name>a.pin</name><value>\n X\n</value><c><![CDATA[X]]></c><d>X</d></p>"},
	{"init.sql", "CREATE USER bob IDENTIFIED BY 'it''s';", "CREATE USER X IDENTIFIED BY 'X''X';"},
	{"run.sh", "#!/bin/sh\nexport TOKEN=abc\nlogin bob hunter \\\n  --retries 3\n", "#!/bin/sh\nexport TOKEN=X\nX X X \\\n  --retries 3\n"},
	{"tls.key", "-----BEGIN KEY-----\nMIIEvQIBADANBgkq/hkiG9w0\nYWRtaW4=\nQk==\n", "X X\nX\nX=\nX==\n"},
	{"key.pem", "  MIIEvQIBADANBgkq/hkiG9w0\r\n  tail=\r\nempty=\n", "  X\r\n  X=\r\nempty=\n"},
	{"token", "eyJhbGciOi_IUzI1NiIs-InR5cCI6\nab_c=\n", "X\nX=\n"},
	{"users", "bob:$apr1$salt$hash\nmachine host login bob\nk8Zq2Lm9Xw: admin\n", "X\nX X X X\nX: X\n"},
	{"a.toml", "seed = 12345\nf = inf\n", "seed = \"X\"\nf = inf\n"},
	{"a.xml", `<?xml version="1.0" encoding="ISO-8859-1"?><!DOCTYPE a SYSTEM "b.dtd"><a/>`, `<?xml version="1.0" encoding="ISO-8859-1"?><!DOCTYPE X SYSTEM "X"><a/>`},
	{"a.yaml", "node1234: |2\n   a\nb: !Ref c\nenv:\n- name: DB_PASSWORD\n  value: 56785678\n", "node1234: |2\n   X\nb: !X X\nenv:\n- name: X\n  value: X\n"},
	{"a.ini", "[program:web]\npassword 55443322\n", "[program:web]\npassword X\n"},
	{"a.sh", "mysql -pSun9=fl\necho dXNlcjpwYXNz= {\\\"k\\\":1}\n", "X X=X\necho X= {X}\n"},
	{"one-line", "word=pass", "X"},
}

func TestAFileKeepsItsStructure(t *testing.T) {
	for _, file := range files {
		NewWithT(t).Expect(filtered(file.name, file.text)).To(Equal(file.want), file.text)
	}
}

// FuzzReplace checks that a credential is replaced wherever in a file it is put, and that JSON stays well formed.
func FuzzReplace(f *testing.F) {
	var seeds []string
	for _, file := range files {
		seeds = append(seeds, strings.ReplaceAll(strings.ReplaceAll(file.want, "run_mode", "mode"), "X", "a8Fk2LmQ9zW3"))
	}
	mutate.AddBytes(f, 2000, seeds...)
	f.Fuzz(func(t *testing.T, data []byte) {
		after := filtered("file.conf", string(data))
		if json.Valid(data) && strings.ContainsAny(string(data[:1]), "{[") && !json.Valid([]byte(after)) {
			t.Errorf("%q became %q, which is no JSON", data, after)
		}
		// The names of XML's elements and attributes are structure, however they read.
		isXML := strings.Contains(string(data), "<")
		if !isXML && !strings.Contains(string(data), "log.") && strings.Contains(after, "a8Fk2LmQ9zW3") {
			t.Errorf("%q became %q", data, after)
		}
	})
}

func TestAStringIsClassedByItsField(t *testing.T) {
	const object = `
metadata: {name: I, labels: {name: L}, annotations: {name: F, type: F}}
data: {image: F}
spec:
  image: registry.test:5000/i@sha256:0a
  mirror: {image: "https://u:F@host/x"}
  storageClassName: I
  serviceType: I
  tokenType: aB3dE5fF
  license: {key: F}
  clientSecret: {key: 9F8e7d6c5b4a}
  apiKeys: [{name: sk_51Fx9Zq20a}]
  passwordSecretName: I
  passwordFormat: F
  env: [{name: I, value: F}, {valueFrom: {secretKeyRef: {name: I, key: I}}}]
  tolerations: [{key: I, value: L, effect: I}]
  affinity: {matchExpressions: [{key: I, values: [L]}]}
  accessModes: [I]
  args: [F]
`
	var root yaml.Node
	g := NewWithT(t)
	g.Expect(yaml.Unmarshal([]byte(object), &root)).To(Succeed())
	visited := 0
	Walk(root.Content[0], func(text Text) {
		visited++
		want := Identifier
		if strings.Contains(text.Node.Value, "F") {
			want = Free
		} else if text.Node.Value == "L" {
			want = Label
		}
		g.Expect(text.Class).To(Equal(want), "line %d: %s", text.Node.Line, text.Name)
	})
	g.Expect(visited).To(Equal(26))
}
