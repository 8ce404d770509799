// Package profiles loads and checks profile files, and holds the built-in ones.
package profiles

import (
	"embed"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/profile"
)

const defaultHorizon = 5 * time.Second

//go:embed *.yaml
var builtin embed.FS

var fieldPath = regexp.MustCompile(`^spec(\.[\w-]+)+$`)

// Names lists the built-in profiles.
func Names() (names []string) {
	entries, _ := builtin.ReadDir(".")
	for _, entry := range entries {
		names = append(names, strings.TrimSuffix(entry.Name(), ".yaml"))
	}
	return names
}

// Load reads the built-in profile called name, or else the file. It returns nil if there is nothing to read.
func Load(name string, files fs.FS, file, place string, problems *input.Problems) (*profile.Profile, *input.Document) {
	if slices.Contains(Names(), name) {
		files, file = builtin, name+".yaml"
	}
	data, err := fs.ReadFile(files, file)
	if err != nil {
		if path.Ext(name) == "" && !strings.Contains(name, "/") {
			problems.Add(place, input.Unknown("profile", name, Names()))
		} else {
			problems.Add(place, fmt.Sprintf("cannot read profile %q: %s", file, input.Cause(err)))
		}
		return nil, nil
	}
	d := input.ParseOne(file, data, problems)
	if d == nil {
		return nil, nil
	}
	d.CheckKind("Profile", problems)
	p := &profile.Profile{}
	input.Decode(d, p, problems)
	if p.TimerHorizon == nil {
		p.TimerHorizon = &metav1.Duration{Duration: defaultHorizon}
	}
	check(p, func(path, message string) { problems.Add(d.Place(path), path+": "+message) })
	return p, d
}

func check(p *profile.Profile, complain func(path, message string)) {
	if len(p.Resources) == 0 {
		complain("resources", "name at least one custom kind")
	}
	if len(p.Components) == 0 {
		complain("components", "name at least one component")
	}
	var names []string
	for i, c := range p.Components {
		at := fmt.Sprintf("components[%d]", i)
		if c.Name == "" || slices.Contains(names, c.Name) {
			complain(at+".name", fmt.Sprintf("%q: each component needs a name of its own", c.Name))
		}
		names = append(names, c.Name)
		checkComponent(c, func(field, message string) { complain(at+"."+field, message) })
	}
	var staged []string
	for i, stage := range p.Order {
		for j, name := range stage {
			at := fmt.Sprintf("order[%d][%d]", i, j)
			if !slices.Contains(names, name) {
				complain(at, input.Unknown("component", name, names))
			} else if slices.Contains(staged, name) {
				complain(at, fmt.Sprintf("%q is listed twice", name))
			}
			staged = append(staged, name)
		}
	}
}

func checkComponent(c profile.Component, complain func(field, message string)) {
	if len(c.Selector) == 0 {
		complain("selector", "give at least one pod label")
	} else if _, err := labels.ValidatedSelectorFromSet(c.Selector); err != nil {
		complain("selector", err.Error())
	}
	if c.Quorum != "" && c.Quorum != "majority" {
		complain("quorum", input.Unknown("rule", c.Quorum, []string{"majority"}))
	}
	if c.MaxUnavailable != nil {
		if n, err := intstr.GetScaledValueFromIntOrPercent(c.MaxUnavailable, 100, false); err != nil || n < 0 {
			complain("maxUnavailable", fmt.Sprintf("%q: want a count or a percentage", c.MaxUnavailable))
		}
	}
	for _, field := range [][2]string{{"replicas", c.Replicas}, {"image", c.Image}} {
		if field[1] != "" && !fieldPath.MatchString(field[1]) {
			complain(field[0], fmt.Sprintf("%q: want a path such as spec.%s", field[1], field[0]))
		}
	}
}
