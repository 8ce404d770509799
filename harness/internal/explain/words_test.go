package explain_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/internal/explain"
)

func TestWords(t *testing.T) {
	g := NewWithT(t)
	g.Expect(explain.Words("dbFESpec")).To(HaveExactElements("db", "fe", "spec"))
	g.Expect(explain.Words("DB_IMAGE-v2")).To(HaveExactElements("db", "image", "v", "2"))
	g.Expect(explain.Spellings("dataNodes")).To(HaveExactElements("data", "datanode", "node"))
}
