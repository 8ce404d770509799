package result_test

import (
	"errors"
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/result"
)

func TestAnUnplayedRunKeepsAPasswordOutOfReports(t *testing.T) {
	const ref = "git:https://ci:hunter2@example.com/operator@v1"
	run := result.Unplayed("s", map[string]string{"new": ref}, errors.New("cloning "+ref))
	NewWithT(t).Expect(fmt.Sprint(run.Releases, run.Doubts)).To(And(ContainSubstring("ci:[masked]@example.com/operator@v1"), Not(ContainSubstring("hunter2"))))
}
