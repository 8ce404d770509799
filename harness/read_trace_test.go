package harness_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness"
)

func TestAHeaderThatNoRunCouldHaveIsRefused(t *testing.T) {
	const header = `{"format":"rolldrill/trace","version":1,"database":"simulated","preflight":{"part":{"shard":1,"shards":2,"clusters":2,"played":["n/c"]}},` +
		`"profile":{"resources":["C"],"components":[{"name":"fe","selector":{"a":"b"},"quorum":"majority"}],"hooks":[{"pre":"x"}]},` +
		`"invariants":[{"name":"quorum"},{"name":"max-unavailable","component":"fe"},{"name":"of-a-later-version"}]}`
	g := NewWithT(t)
	g.Expect(harness.ReadTrace(strings.NewReader(header))).Error().NotTo(HaveOccurred())
	for _, c := range []struct{ old, new, want string }{
		{`"profile"`, `"x"`, "profile.resources: name at least one"},
		{`{"a":"b"}`, `{}`, "profile.components[0].selector: give at least one"},
		{`"pre":"x"`, `"pre":"("`, "profile.hooks[0].pre: error parsing regexp"},
		{`,"quorum":"majority"`, ``, "quorum needs a profile"},
		{`"invariants"`, `"x"`, "there is no invariant"},
		{`{"name":"quorum"}`, `null`, "an invariant has no name"},
		{`"component":"fe"`, `"component":"be"`, `unknown component "be"`},
		{`"simulated"`, `"x"`, `database "x" is unknown`},
		{`"shard":1`, `"shard":3`, "there can be no shard 3 of 2"},
	} {
		damaged := strings.Replace(header, c.old, c.new, 1)
		g.Expect(harness.ReadTrace(strings.NewReader(damaged))).Error().To(MatchError(HavePrefix("line 1: " + c.want)))
	}
}
