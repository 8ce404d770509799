package input_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/internal/input"
)

const nested = `metadata:
  name: a
  empty: {}
spec:
  ports:
  - port: 80
    name: "80"
  - null
  open: "yes"
  name: spec
`

func parseNested() *input.Document { return input.ParseOne("f", []byte(nested), &input.Problems{}) }

func TestAPackedDocumentReadsTheSameAndStaysPacked(t *testing.T) {
	g := NewWithT(t)
	plain, packed := parseNested(), parseNested()
	packed.Pack()
	packed.Pack()
	for _, path := range []string{"", "metadata.name", "metadata.name.x", "metadata.empty.x", "spec.name", "spec.ports[0].name", "spec.ports[1]", "spec.ports[2]", "spec.ports.port", "a", "status"} {
		g.Expect(packed.Text(path)).To(Equal(plain.Text(path)), path)
		g.Expect(packed.Place(path)).To(Equal(plain.Place(path)), path)
		g.Expect(packed.Peek(path) == nil).To(Equal(plain.Peek(path) == nil), path)
	}
	g.Expect(packed.JSON()).To(Equal(plain.JSON()))
	g.Expect(packed.Clone().JSON()).To(Equal(plain.JSON()))
	g.Expect(packed.Root).To(BeNil())
}

func TestAChangeToAPackedDocumentIsKept(t *testing.T) {
	type file struct {
		Spec struct {
			Open bool `json:"open"`
		} `json:"spec"`
	}
	for name, change := range map[string]func(*input.Document, *input.Problems){
		"Find":       func(d *input.Document, _ *input.Problems) { d.Find("metadata.name").Value = "b" },
		"Remove":     func(d *input.Document, _ *input.Problems) { d.Remove("spec", "ports") },
		"SetText":    func(d *input.Document, _ *input.Problems) { d.SetText([]string{"status", "phase"}, "up") },
		"Check":      func(d *input.Document, p *input.Problems) { d.Check(input.SchemaFor[file](), p) },
		"CheckPatch": func(d *input.Document, p *input.Problems) { d.CheckPatch(input.SchemaFor[file](), p) },
		"CheckKind":  func(d *input.Document, p *input.Problems) { d.CheckKind("Scenario", p) },
	} {
		t.Run(name, func(t *testing.T) {
			var want, got input.Problems
			plain, packed := parseNested(), parseNested()
			change(plain, &want)
			packed.Pack()
			change(packed, &got)
			packed.Pack()
			NewWithT(t).Expect(packed.JSON()).To(Equal(plain.JSON()))
			NewWithT(t).Expect(got).To(Equal(want))
		})
	}
}
