package reports

import (
	"encoding/xml"
	"io"
	"strings"

	"github.com/rolldrill/rolldrill/harness/result"
)

type testSuite struct {
	Name     string     `xml:"name,attr"`
	Tests    int        `xml:"tests,attr"`
	Failures int        `xml:"failures,attr"`
	Errors   int        `xml:"errors,attr"`
	Skipped  int        `xml:"skipped,attr"`
	Cases    []testCase `xml:"testcase"`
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

// writeJUnit has a suite for each scenario, and a case for each invariant with its worst verdict over the repeats.
// Inconclusive is an error, which no CI system takes for success. An accepted finding is a skip.
func writeJUnit(w io.Writer, r Report) error {
	var root struct {
		XMLName xml.Name    `xml:"testsuites"`
		Suites  []testSuite `xml:"testsuite"`
	}
	for _, same := range repeats(r.Runs) {
		suite := testSuite{Name: title(same[0])}
		for _, name := range invariantNames(same) {
			c := judgeCase(same, name)
			switch suite.Tests++; {
			case c.Failure != nil:
				suite.Failures, c.Error, c.Skipped = suite.Failures+1, nil, nil
			case c.Error != nil:
				suite.Errors, c.Skipped = suite.Errors+1, nil
			case c.Skipped != nil:
				suite.Skipped++
			}
			suite.Cases = append(suite.Cases, c)
		}
		root.Suites = append(root.Suites, suite)
	}
	if _, err := io.WriteString(w, xml.Header); err != nil {
		return err
	}
	encoder := xml.NewEncoder(w)
	encoder.Indent("", "  ")
	return encoder.Encode(root)
}

func judgeCase(runs []result.Run, name string) testCase {
	c := testCase{Class: title(runs[0]), Name: name}
	for _, run := range runs {
		inv := outcome(run, name)
		text := result.Run{Verdict: inv.Verdict, Invariants: []result.Invariant{inv}, Doubts: run.Doubts, Again: run.Again}.String()
		switch {
		case inv.Accepted != "":
			c.Skipped = &problem{"accepted: " + inv.Accepted, text}
		case inv.Verdict == result.Fail:
			c.Failure = &problem{inv.Violations[0].Message, text}
		case inv.Verdict != result.Pass:
			reason, _, _ := strings.Cut(strings.Join(append(inv.Doubts, run.Doubts...), "\n"), "\n")
			c.Error = &problem{"inconclusive: " + reason, text}
		}
	}
	return c
}
