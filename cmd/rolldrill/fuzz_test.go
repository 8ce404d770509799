package main

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/cmd/rolldrill/internal/batch/bisect"
	"github.com/rolldrill/rolldrill/hack/mutate"
)

// FuzzFlagValues gives one text to each parser of a flag's value.
func FuzzFlagValues(f *testing.F) {
	mutate.AddStrings(f, 500, "fe=2m,90s", "2/3", "git:git@example.com:a.git@v1?package=./cmd")
	f.Fuzz(func(t *testing.T, value string) {
		g := NewWithT(t)
		if times, err := parseStartTimes([]string{value}); err == nil {
			g.Expect(times).NotTo(ContainElement(BeNumerically("<", time.Second)))
		}
		if shard, err := parseShard(value); err == nil {
			g.Expect(fmt.Sprintf("%d/%d", shard.Index, shard.Count)).To(Equal(value))
		}
		if ref, err := bisect.ParseRef(value); err == nil {
			g.Expect(ref.At("main")).To(ContainSubstring("@main"))
		}
	})
}
