package redact

import (
	"go.yaml.in/yaml/v3"

	"github.com/rolldrill/rolldrill/harness/internal/freetext"
	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/profile"
)

// Scrubber replaces secrets in objects that must still work afterwards. Its masks are plain words.
type Scrubber struct {
	*Redactor
	// Kept has what the scrubbed objects still say.
	Kept       *freetext.List
	byOperator func(input.Manifest) bool
}

// NewScrubber returns one that knows no secrets yet, and keeps the values of the profile's safe settings and of those named in keep.
func NewScrubber(p *profile.Profile, keep []string) *Scrubber {
	r := New()
	r.format = "redacted%s"
	r.filter = freetext.NewFilter(safeSettings(p), keep)
	return &Scrubber{Redactor: r, Kept: &freetext.List{}}
}

// Read goes through all the objects that are to be scrubbed. Call it once, after their Secrets have been learnt.
func (s *Scrubber) Read(manifests []input.Manifest) {
	s.learnFreeText(manifests)
	s.byOperator = madeByOperator(manifests)
}

// Scrub replaces, in place, all in an object that is not known to be safe. It leaves a Secret's data and binary data to the caller.
func (s *Scrubber) Scrub(m input.Manifest) {
	replacer := s.replacer(asWord)
	replacer.ByOperator = s.byOperator(m)
	replacer.Kept = s.Kept.AddValue
	changed := false
	var digests []freetext.Text
	freetext.Walk(m.Find(""), func(t freetext.Text) {
		text := t.Node.Value
		switch {
		case t.IsSecretData:
		case t.Class == freetext.Label && s.labels.Has(text):
			text = s.Mask(text)
		case t.Class != freetext.Free:
			s.Kept.AddIdentifier(t)
		case t.IsDigest() && replacer.ByOperator && t.Node.ShortTag() == "!!str":
			digests = append(digests, t)
		default:
			text = s.filter.Replace(t, replacer)
		}
		changed = changed || text != t.Node.Value
		setText(t.Node, text)
	})
	// An operator that finds its own digest on an object leaves the object alone. It must not leave the placeholders there.
	for _, t := range digests {
		if changed {
			setText(t.Node, s.Mask(t.Node.Value))
		} else {
			setText(t.Node, s.filter.Replace(t, replacer))
		}
	}
}

// setText changes a node, which may have been a number, if it has another value.
func setText(node *yaml.Node, text string) {
	if node.Value != text {
		node.SetString(text)
	}
}
