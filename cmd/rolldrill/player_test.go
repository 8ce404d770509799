package main

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/reports"
)

func TestAFolderIsKeptForTheFilesThatAReportNames(t *testing.T) {
	g := NewWithT(t)
	runs := []result.Run{{Findings: []result.Finding{{Details: []string{"repeat it: rolldrill run /out-1/variations/late/scenario.yaml"}}}}}
	report := reports.New(runs, "Play it again: rolldrill run /out-2/fix/scenario.yaml")
	g.Expect(pointsInto("/out-1", report)).To(BeTrue())
	g.Expect(pointsInto("/out-2", report)).To(BeTrue())
	g.Expect(pointsInto("/out-3", report)).To(BeFalse())
}
