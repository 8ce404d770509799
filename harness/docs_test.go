package harness_test

import (
	"bytes"
	"errors"
	"os"
	"regexp"
	"testing"
)

func TestTheReadmeShowsATestThatIsRun(t *testing.T) {
	example := func(file string) string {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		return regexp.MustCompile(`(?ms)^func TestUpgrade.*?^}`).FindString(string(text))
	}
	if shown, run := example("../README.md"), example("readme_test.go"); shown != run || run == "" {
		t.Errorf("README.md shows\n%s\nbut the test is\n%s", shown, run)
	}
}

func TestThePageOnAnswersShowsThoseThatAreRun(t *testing.T) {
	page, err := os.ReadFile("../docs/answers.md")
	answers, fileErr := os.ReadFile("testdata/queue/answers.yaml")
	if err := errors.Join(err, fileErr); err != nil || !bytes.Contains(page, answers) {
		t.Errorf("docs/answers.md does not show answers.yaml: %v", err)
	}
}
