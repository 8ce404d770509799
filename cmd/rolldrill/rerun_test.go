package main

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/cmd/rolldrill/internal/batch"
)

func TestTheCommandThatRepeatsARun(t *testing.T) {
	g := NewWithT(t)
	flags := runCommand().Flags()
	g.Expect(flags.Parse([]string{"--out=o", "--repeat=3", "--seed=1", "--backend=kind", "--load=a", "--load=b"})).To(Succeed())
	rerun := batch.Rerun{Source: "my upgrade.yaml", Bindings: []batch.Binding{{Name: "new", Ref: "./v2"}}, Seed: 3, Kubernetes: "1.33"}
	g.Expect(commandLine(runArguments(rerun), flagsToRepeat(flags))).To(Equal(
		"rolldrill run 'my upgrade.yaml' --release new=./v2 --seed=3 --kubernetes=1.33 --backend=kind --load=a --load=b"))
}
