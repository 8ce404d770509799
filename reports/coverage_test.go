package reports_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/result"
)

// byShape returns a preflight of three tenants, of which the first stands for seven more.
func byShape() result.Run {
	run := fleet(3)
	shape := result.Shape{Played: "t1/db1"}
	for i := range 7 {
		shape.StandsFor = append(shape.StandsFor, fmt.Sprint("other/db", i))
	}
	for i := range run.Tenants {
		run.Tenants[i].RollsWith = []string{"t9/db9"}
	}
	run.Coverage = &result.Coverage{
		Shard: 1, Shards: 1, Clusters: 10, Played: 3, Covered: 10, Restarts: 10, Shapes: []result.Shape{shape}, Unwitnessed: []string{"The load was not seen."},
	}
	return run
}

func TestEveryFormatSaysWhatWasNotPlayed(t *testing.T) {
	g := NewWithT(t)
	for _, text := range []string{printed(0, byShape()), read(t, "report.md", byShape()), read(t, "report.html", byShape()), read(t, "junit.xml", byShape())} {
		g.Expect(text).To(And(ContainSubstring("The load was not seen."), MatchRegexp("t1/db1`? stands for 7 more: `?other/db0")))
	}
	g.Expect(read(t, "report.html", byShape())).To(ContainSubstring("<li>other/db6</li>"))
	g.Expect(read(t, "result.json", byShape())).To(ContainSubstring(`"other/db6"`))
}

func TestCountsIncludeTheClustersThatWereNotPlayed(t *testing.T) {
	g := NewWithT(t)
	for _, text := range []string{printed(0, byShape()), read(t, "report.md", byShape()), read(t, "report.html", byShape())} {
		g.Expect(text).To(ContainSubstring("10 restarts (3 played)"))
		g.Expect(text).To(ContainSubstring("The same in 9 more clusters"))
		g.Expect(text).To(ContainSubstring("Rolls together with at least"))
	}
	g.Expect(read(t, "report.md", byShape())).To(ContainSubstring("restarts 10 pods (10 fe) in 10 clusters"))
}
