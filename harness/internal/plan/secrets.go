package plan

import (
	"encoding/json"
	"io"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/internal/recorder"
	"github.com/rolldrill/rolldrill/harness/internal/redact"
	"github.com/rolldrill/rolldrill/harness/internal/release"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// NewJournal begins a trace that masks what is not known to be safe in the user's manifests and in the values of the charts.
func (p *Plan) NewJournal(out io.Writer, header trace.Header) (*recorder.Journal, error) {
	secrets := redact.ForTrace(header, p.keepValues...)
	secrets.Allow(enumsOf(p.releases))
	for _, name := range slices.Sorted(maps.Keys(p.releases)) {
		if err := learnValues(secrets, p.releases[name].Chart); err != nil {
			return nil, err
		}
	}
	journal, err := recorder.NewJournalWith(out, header, secrets)
	if err != nil {
		return nil, err
	}
	// The header may hold a chart's values, but nothing of the manifests. A word of theirs must not spoil its command.
	seen := sets.New[*input.Document]()
	var distinct []input.Manifest
	for _, m := range p.manifests {
		if !seen.Has(m.Document) {
			seen.Insert(m.Document)
			distinct = append(distinct, m)
		}
	}
	secrets.LearnManifests(distinct)
	return journal, nil
}

// learnValues learns the values that the user gives a chart, which may be nil.
func learnValues(secrets *redact.Redactor, chart *release.Chart) error {
	if chart == nil || len(chart.Values) == 0 {
		return nil
	}
	defaults, _, err := chart.ReadValues()
	if err != nil {
		return err
	}
	layers, err := chart.UserValues()
	for _, layer := range layers {
		secrets.LearnValues(layer, defaults)
	}
	return err
}

// enumsOf returns the strings that the releases' CRDs give as values of enums or as defaults. A release may be nil.
func enumsOf(releases map[string]*release.Release) []string {
	words := sets.New[string]()
	for _, r := range releases {
		if r == nil {
			continue
		}
		for _, each := range append(slices.Clone(r.Companions), r) {
			for _, crd := range each.CRDs {
				for _, version := range crd.Spec.Versions {
					if version.Schema != nil {
						addEnums(words, version.Schema.OpenAPIV3Schema)
					}
				}
			}
		}
	}
	return words.UnsortedList()
}

func addEnums(words sets.Set[string], schema *input.Schema) {
	if schema == nil {
		return
	}
	values := schema.Enum
	if schema.Default != nil {
		values = append(slices.Clone(values), *schema.Default)
	}
	for _, value := range values {
		var word string
		if json.Unmarshal(value.Raw, &word) == nil {
			words.Insert(word)
		}
	}
	for _, property := range schema.Properties {
		addEnums(words, &property)
	}
	if schema.Items != nil {
		addEnums(words, schema.Items.Schema)
	}
	if schema.AdditionalProperties != nil {
		addEnums(words, schema.AdditionalProperties.Schema)
	}
}
