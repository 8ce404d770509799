package reports

import (
	"encoding/xml"
	"io"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/result"
)

type testSuites struct {
	XMLName xml.Name    `xml:"testsuites"`
	Suites  []testSuite `xml:"testsuite"`
}

type testSuite struct {
	Name     string     `xml:"name,attr"`
	Tests    int        `xml:"tests,attr"`
	Failures int        `xml:"failures,attr"`
	Errors   int        `xml:"errors,attr"`
	Skipped  int        `xml:"skipped,attr"`
	Cases    []testCase `xml:"testcase"`
	// Output says what was not played, if the fleet was divided.
	Output string `xml:"system-out,omitempty"`
}

type testCase struct {
	Class   string   `xml:"classname,attr"`
	Name    string   `xml:"name,attr"`
	Failure *problem `xml:"failure"`
	Error   *problem `xml:"error"`
	Skipped *problem `xml:"skipped"`
}

type problem struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// writeJUnit writes a suite for each scenario, and in it a case for each invariant.
func writeJUnit(w io.Writer, r Report) error {
	var root testSuites
	for _, repeats := range groupByTitle(r.Runs) {
		root.Suites = append(root.Suites, newTestSuite(repeats))
	}
	if _, err := io.WriteString(w, xml.Header); err != nil {
		return err
	}
	encoder := xml.NewEncoder(w)
	encoder.Indent("", "  ")
	return encoder.Encode(root)
}

func newTestSuite(repeats []result.Run) testSuite {
	suite := testSuite{Name: repeats[0].Title(), Output: strings.Join(repeats[0].Coverage.Lines(), "\n")}
	for _, invariant := range invariantTitles(repeats) {
		c := newTestCase(repeats, invariant)
		suite.Cases = append(suite.Cases, c)
		suite.Tests++
		switch {
		case c.Failure != nil:
			suite.Failures++
		case c.Error != nil:
			suite.Errors++
		case c.Skipped != nil:
			suite.Skipped++
		}
	}
	return suite
}

// newTestCase gives an invariant its worst verdict over the repeats, as told by the last repeat that had it.
// An inconclusive verdict is an error, which no CI system takes for success. An accepted failure is a skip, unless it is in doubt.
func newTestCase(repeats []result.Run, invariant string) testCase {
	var failed, inconclusive, accepted *problem
	for _, run := range repeats {
		inv := findInvariant(run, invariant)
		excerpt := run
		excerpt.Verdict, excerpt.Invariants = inv.Verdict, []result.Invariant{inv}
		excerpt.Advice, excerpt.Headline = run.Conclusion()
		excerpt.Findings, excerpt.Tenants, excerpt.Coverage, excerpt.Notes, excerpt.Trace = nil, nil, nil, nil, ""
		text := excerpt.String()
		switch {
		case inv.Accepted != "" && len(run.Doubts)+len(inv.Doubts) == 0:
			accepted = &problem{Message: "accepted: " + inv.Accepted, Text: text}
		case inv.Accepted == "" && inv.Verdict == result.Fail:
			failed = &problem{Message: excerpt.Condensed().Invariants[0].Violations[0].Message, Text: text}
			if len(run.Doubts) > 0 {
				failed.Message += "; the run is also in doubt: " + firstLine(run.Doubts)
			}
		case inv.Verdict != result.Pass:
			inconclusive = &problem{Message: "inconclusive: " + firstLine(slices.Concat(run.Doubts, inv.Doubts)), Text: text}
		}
	}
	// Jenkins takes what follows the last dot of a class for its name, and the rest for a package.
	c := testCase{Class: strings.ReplaceAll(repeats[0].Title(), ".", "_"), Name: invariant}
	switch {
	case failed != nil:
		c.Failure = failed
	case inconclusive != nil:
		c.Error = inconclusive
	default:
		c.Skipped = accepted
	}
	return c
}

func firstLine(doubts []string) string {
	if len(doubts) == 0 {
		return ""
	}
	line, _, _ := strings.Cut(doubts[0], "\n")
	return line
}
