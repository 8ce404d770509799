package main

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/result"
)

func TestAFolderIsKeptForTheScenarioThatAFindingNames(t *testing.T) {
	g := NewWithT(t)
	runs := []result.Run{{Findings: []result.Finding{{Details: []string{"repeat it: rolldrill run /out-1/variations/late/scenario.yaml"}}}}}
	g.Expect(findingsPointInto("/out-1", runs)).To(BeTrue())
	g.Expect(findingsPointInto("/out-2", runs)).To(BeFalse())
}
