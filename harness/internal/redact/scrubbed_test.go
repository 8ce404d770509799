package redact_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/internal/redact"
)

func TestHoldsSecret(t *testing.T) {
	for text, want := range map[string]bool{
		`{"env":[{"name":"DB_PASSWORD","value":"hunter2"}]}`:                   true,
		`{"args":["--password=hunter2"]}`:                                      true,
		`{"args":["--password","hunter2"]}`:                                    true,
		`{"args":["[masked 12ab34cd]"]}`:                                       true,
		`{"args":["redacted0123abcd"]}`:                                        true,
		`{"args":["--password","$(DB_PASSWORD)","--password-file","/etc/db"]}`: false,
	} {
		NewWithT(t).Expect(redact.HoldsSecret([]byte(text))).To(Equal(want), text)
	}
}
