package harness_test

import (
	"encoding/json"
	"flag"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
	"sigs.k8s.io/yaml"

	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/matrix"
	"github.com/rolldrill/rolldrill/harness/profile"
)

var update = flag.Bool("update", false, "write docs/schemas anew")

func oneOf(values ...string) (schema input.Schema) {
	for _, value := range values {
		schema.Enum = append(schema.Enum, apiextensionsv1.JSON{Raw: []byte(`"` + value + `"`)})
	}
	return schema
}

func anyOf(schemas ...input.Schema) input.Schema { return input.Schema{AnyOf: schemas} }

// strict turns the schema of a Go type into plain JSON Schema, in which unknown fields are errors.
func strict(s input.Schema) input.Schema {
	s.Format = ""
	s.Nullable = false
	if s.XIntOrString {
		return anyOf(input.Schema{Type: "integer"}, input.Schema{Type: "string"})
	}
	for name, field := range s.Properties {
		s.Properties[name] = strict(field)
		s.AdditionalProperties = &apiextensionsv1.JSONSchemaPropsOrBool{}
	}
	if s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil {
		*s.AdditionalProperties.Schema = strict(*s.AdditionalProperties.Schema)
	}
	if s.Items != nil {
		*s.Items.Schema = strict(*s.Items.Schema)
	}
	return s
}

// scenarioSchema adds the short forms that Load spells out.
func scenarioSchema() input.Schema {
	s := strict(*input.SchemaFor[harness.Scenario]())
	step := *s.Properties["steps"].Items.Schema
	step.Properties["sql"] = anyOf(input.Schema{Type: "string"}, step.Properties["sql"])
	step.Properties["exec"] = anyOf(step.Properties["exec"].Properties["command"], step.Properties["exec"])
	step.Properties["heal"] = input.Schema{}
	*s.Properties["steps"].Items.Schema = anyOf(oneOf("heal"), step)
	s.Properties["setup"] = s.Properties["steps"]

	_, invariants := harness.Builtins()
	names := slices.Sorted(maps.Keys(invariants))
	options := *s.Properties["invariants"].Items.Schema
	named := input.Schema{Type: "object", MaxProperties: new(int64(1)), AdditionalProperties: &apiextensionsv1.JSONSchemaPropsOrBool{Allows: true, Schema: &options}}
	*s.Properties["invariants"].Items.Schema = anyOf(oneOf(names...), named, options)
	return s
}

func TestSchemasForEditors(t *testing.T) {
	for kind, c := range map[string]struct {
		schema  input.Schema
		samples string
	}{
		"Scenario": {scenarioSchema(), "../scenarios/library/*.yaml"},
		"Profile":  {strict(*input.SchemaFor[profile.Profile]()), "internal/profiles/*.yaml"},
		"Matrix":   {strict(*input.SchemaFor[matrix.Matrix]()), "../.github/nightly.yaml"},
	} {
		g := NewWithT(t)
		s := c.schema
		s.Schema = "http://json-schema.org/draft-07/schema#"
		s.Title = "rolldrill " + kind
		s.Required = []string{"apiVersion", "kind"}
		s.Properties["apiVersion"] = oneOf("rolldrill/v1")
		s.Properties["kind"] = oneOf(kind)
		text, err := json.Marshal(s)
		g.Expect(err).NotTo(HaveOccurred())
		file := "../docs/schemas/" + strings.ToLower(kind) + ".json"
		if *update {
			g.Expect(os.WriteFile(file, append(text, '\n'), 0o644)).To(Succeed())
		}
		g.Expect(os.ReadFile(file)).To(MatchJSON(text), "run: go test ./harness -run Schemas -update")

		var parsed spec.Schema
		g.Expect(json.Unmarshal(text, &parsed)).To(Succeed())
		check := func(document []byte) error {
			var value map[string]any
			g.Expect(yaml.Unmarshal(document, &value)).To(Succeed())
			return validate.AgainstSchema(&parsed, value, strfmt.Default)
		}
		samples, _ := filepath.Glob(c.samples)
		g.Expect(samples).NotTo(BeEmpty())
		for _, sample := range samples {
			document, _ := os.ReadFile(sample)
			g.Expect(check(document)).To(Succeed(), sample)
			g.Expect(check(append(document, "misspelt: true\n"...))).NotTo(Succeed(), sample)
		}
	}
}
