package release

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"sigs.k8s.io/yaml"

	"github.com/rolldrill/rolldrill/harness/internal/input"
)

// ReadValues returns the defaults in the chart's own values.yaml, and those with the user's values laid over them.
// The defaults of its dependencies are not among them. What --set gives is taken for a string.
func (c *Chart) ReadValues() (defaults, effective json.RawMessage, err error) {
	text, err := c.loader.helm("show", "values", c.Path)
	if err != nil {
		return nil, nil, err
	}
	defaults, err = valuesToJSON([]byte(text))
	if err != nil {
		return nil, nil, err
	}
	layers, err := c.UserValues()
	effective = defaults
	for _, layer := range layers {
		if err == nil {
			effective, err = jsonpatch.MergePatch(effective, layer)
		}
	}
	if err != nil {
		return nil, nil, fmt.Errorf("the chart's values: %w", err)
	}
	return defaults, effective, nil
}

// UserValues returns the values of each of the user's files and assignments, in the order in which Helm lays them over each other.
func (c *Chart) UserValues() ([]json.RawMessage, error) {
	var layers []json.RawMessage
	for _, flag := range c.Values {
		name, list, _ := strings.Cut(flag, "=")
		for item := range strings.SplitSeq(list, ",") {
			layer, err := readLayer(name, item)
			if err != nil {
				return nil, err
			}
			layers = append(layers, layer)
		}
	}
	return layers, nil
}

// ValuesFiles returns the files from which the chart gets values.
func (c *Chart) ValuesFiles() []string {
	var files []string
	for _, flag := range c.Values {
		if list, isFiles := strings.CutPrefix(flag, "--values="); isFiles {
			files = append(files, strings.Split(list, ",")...)
		}
	}
	return files
}

// checkValuesLimits keeps from Helm a file of values that would exhaust its memory. Helm itself
// fetches a URL, reads a pipe, and reports a file that is missing.
func (c *Chart) checkValuesLimits() error {
	budget := input.NewBudget()
	for _, file := range c.ValuesFiles() {
		if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
			continue
		}
		text, err := input.ReadFile(input.Host, file)
		if err != nil {
			return fmt.Errorf("cannot read %q: %s", file, input.Cause(err))
		}
		if err := budget.CheckLimits(file, text); err != nil {
			return err
		}
	}
	return nil
}

// readLayer returns the values of one file of --values, or of one assignment of --set.
func readLayer(flag, item string) (json.RawMessage, error) {
	if flag == "--values" {
		text, err := input.ReadFile(input.Host, item)
		if err != nil {
			return nil, err
		}
		return valuesToJSON(text)
	}
	key, value, _ := strings.Cut(item, "=")
	// An assignment to an item of a list stands for the whole list.
	key, _, _ = strings.Cut(key, "[")
	// Strings always encode.
	layer, _ := json.Marshal(value)
	for _, name := range slices.Backward(strings.Split(key, ".")) {
		layer, _ = json.Marshal(map[string]json.RawMessage{name: layer})
	}
	return layer, nil
}

// valuesToJSON returns {} for a file that has no values.
func valuesToJSON(text []byte) (json.RawMessage, error) {
	if err := input.NewBudget().CheckLimits("values", text); err != nil {
		return nil, err
	}
	// They are read as Helm reads them, with the same library.
	values, err := yaml.YAMLToJSON(text)
	if string(values) == "null" {
		return json.RawMessage("{}"), err
	}
	return values, err
}

// UpgradeCommand returns the words of the helm command by which a user upgrades to the chart. It gives no values, and no login.
func (c *Chart) UpgradeCommand() []string {
	words := slices.Concat([]string{"helm", "upgrade", c.Name}, c.source, []string{"--namespace=" + c.Namespace})
	for i, word := range words {
		words[i] = WithoutLogin(word)
	}
	return words
}
