package redact_test

import (
	"encoding/base64"
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/rolldrill/rolldrill/harness/internal/redact"
)

func TestSecretValuesAreMaskedInEveryForm(t *testing.T) {
	r, value := redact.New(), `hun"ter2`
	r.LearnSecret(&corev1.Secret{Data: map[string][]byte{"a": []byte(value + "\n"), "conf": []byte("user = x\nupstream = db.internal\n")}})
	log := fmt.Sprintf("%s, %q, %s, upstream = db.internal", value, value, base64.StdEncoding.EncodeToString([]byte(value)))
	NewWithT(t).Expect(r.Text(log)).To(MatchRegexp(`^\[masked \w+], "\[masked \w+]", \[masked \w+], \[masked \w+]$`))
}

func TestCredentialsAreKnownByName(t *testing.T) {
	g := NewWithT(t)
	masked := string(redact.New().JSON([]byte(`{"args":["--password=first1","mysql://u:second2@h"],"copy":"x third3",` +
		`"env":[{"name":"MYSQL_PWD","value":"third3"},{"name":"TZ","value":"UTC"}],"s3":{"secretAccessKey":"fourth4"},"secretName":"tls"}`)))
	g.Expect(masked).NotTo(MatchRegexp(`first1|second2|third3|fourth4`))
	g.Expect(masked).To(And(ContainSubstring(`"value":"UTC"`), ContainSubstring(`"secretName":"tls"`), ContainSubstring("MYSQL_PWD")))
}

func TestMaskingNeitherHidesNorInventsAChange(t *testing.T) {
	g, r := NewWithT(t), redact.New()
	g.Expect(r.JSON([]byte(`{"password":"one1"}`))).NotTo(Equal(r.JSON([]byte(`{"password":"two2"}`))))

	spec := []byte(`{"image":"starrocks/fe"}`)
	r.JSON(spec)
	r.LearnSecret(&corev1.Secret{StringData: map[string]string{"user": "starrocks", "field": "image"}})
	g.Expect(r.JSON(spec)).To(BeEquivalentTo(spec))
}

func TestAWordIsMaskedWhereItIsNoIdentifier(t *testing.T) {
	g, r := NewWithT(t), redact.New()
	identifiers := `{"containers":[{"image":"postgres/vault-token:1.0.0","name":"postgres"}],"volumes":[{"secret":{"secretName":"postgres"}}]}`
	g.Expect(r.JSON([]byte(identifiers))).To(BeEquivalentTo(identifiers))
	r.LearnSecret(&corev1.Secret{StringData: map[string]string{"password": "postgres"}})
	for _, raw := range []string{
		`{"env":[{"name":"LOGIN","value":"postgres"}]}`, `{"args":["postgres"]}`, `{"keys":[{"key":"postgres"}]}`, `{"login":{"name":"postgres"}}`,
		`{"annotations":{"image":"postgres"}}`, `{"image":"https://u:postgres@host/x"}`, `{"items":[{"name":"pw=postgres"}]}`,
	} {
		g.Expect(string(r.JSON([]byte(raw)))).NotTo(ContainSubstring("postgres"))
	}
	g.Expect(r.Setting("login.name", "postgres")).To(HavePrefix("[masked"))
}

func TestAChangeOfEncodingShows(t *testing.T) {
	r := redact.New()
	r.LearnSecret(&corev1.Secret{StringData: map[string]string{"k": "hunter2"}})
	NewWithT(t).Expect(r.Setting("k", "hunter2")).NotTo(Equal(r.Setting("k", base64.StdEncoding.EncodeToString([]byte("hunter2")))))
}
