package proxy

import (
	"context"
	"testing"
	"testing/synctest"

	. "github.com/onsi/gomega"
)

func TestAFrozenRequestGoesOnOnlyIfItIsThawed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		var f freezer
		g.Expect(f.awaitThaw(t.Context())).To(BeTrue())

		thaw := f.Freeze()
		ofKilled, kill := context.WithCancel(t.Context())
		goesOn := make(chan bool, 2)
		go func() { goesOn <- f.awaitThaw(t.Context()) }()
		go func() { goesOn <- f.awaitThaw(ofKilled) }()
		synctest.Wait()
		g.Expect(goesOn).To(BeEmpty())

		kill()
		g.Expect(<-goesOn).To(BeFalse())
		thaw()
		g.Expect(<-goesOn).To(BeTrue())
	})
}
