// Package plan checks a scenario and turns it into steps that package drill can play.
// It reads every file that the scenario names and reports all mistakes at once. It starts no control plane.
//
// Throughout the package, a parameter called at is a path within the scenario, such as "steps[1].patch".
package plan

import (
	"context"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rolldrill/rolldrill/harness/internal/answers"
	"github.com/rolldrill/rolldrill/harness/internal/drill"
	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/internal/release"
	"github.com/rolldrill/rolldrill/harness/pods"
	"github.com/rolldrill/rolldrill/harness/profile"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// Plan is a scenario in which no mistake was found.
type Plan struct {
	Profile *profile.Profile
	// Product is the user's own model of the pods, or nil.
	Product pods.Product
	// Steps begin with those of the setup. Epilogue follows them, and is not judged.
	Steps, Epilogue []drill.Step
	Invariants      []trace.Invariant
	// ExtraKinds are the built-in kinds that must be recorded because an invariant reads them.
	ExtraKinds []string

	// references and releases are by the names that the scenario gives them.
	references map[string]string
	releases   map[string]*release.Release
	shared     sharedSetup
	// manifests are all that the steps apply, and toolFiles are the programs and scripts that they run.
	manifests  []input.Manifest
	toolFiles  []string
	keepValues []string
}

// Options are what planning needs besides the scenario.
type Options struct {
	Backend Backend
	// Progress and Images are given to the release.Loader.
	Progress func(string)
	Images   func(ctx context.Context, image, command string, progress func(string)) (string, error)
}

// New returns either a plan, or every mistake in the scenario and the options.
// It fetches and builds the releases that are not cached.
func New(ctx context.Context, s Scenario, options Options) (*Plan, input.Problems) {
	report := &reporter{document: s.Origin.Document, problems: slices.Clone(s.Origin.Problems)}
	prof, profileFile := s.Origin.LoadProfile(s.Profile, &report.problems)

	known := newCatalog(report)
	loader := release.Loader{Context: ctx, Progress: options.Progress, Images: options.Images, Problems: &report.problems}
	if options.Backend.Binaries.Validate() == nil {
		loader.Kubernetes = options.Backend.Binaries.Wanted()
	}
	known.load(loader, s.Releases, prof, profileFile)

	steps := &stepPlanner{report: report, catalog: known, profile: prof, origin: s.Origin, budget: input.NewFleetBudget(), hasProduct: s.Product != nil}
	steps.addAll(s)
	setCatchUp(report, s.CatchUp, prof)
	if s.Origin.Dump != nil {
		s.Origin.Dump.Allow(enumsOf(known.releases))
	}
	checkStartTimes(report, s.Origin.Preflight, prof)

	s.Invariants = withExpect(report, s)
	invariants := &invariantPlanner{report: report, catalog: known, profile: prof}
	invariants.addAll(s.Invariants)

	checkNotEmpty(report, s)
	if !steps.includes("operator") {
		report.add("setup", "no step starts an operator")
	} else if prof != nil {
		known.checkResources(prof, profileFile)
	}

	p := &Plan{
		Profile:    prof,
		Product:    s.Product,
		Steps:      steps.steps,
		Epilogue:   steps.epilogue,
		Invariants: invariants.invariants,
		ExtraKinds: invariants.extraKinds,
		references: s.Releases,
		releases:   known.releases,
		shared:     steps.shared,
		manifests:  steps.manifests,
		toolFiles:  steps.toolFiles,
		keepValues: s.KeepValues,
	}
	if prof != nil && prof.Hooks != nil && prof.Database == "" && !p.AnswersCalls() {
		report.problems.Add(profileFile.Place("hooks"), "hooks: hooks need a database or answers to be sent to")
	}
	options.Backend.check(report, s, p)
	if len(report.problems) > 0 {
		return nil, report.problems
	}
	return p, nil
}

// AnswersCalls reports whether there is a model that answers HTTP and exec.
func (p *Plan) AnswersCalls() bool { return p.Product != nil || answers.Needed(p.Profile) }

// Loaded describes the releases for the trace, by their names in the scenario.
func (p *Plan) Loaded() map[string]trace.Release {
	loaded := map[string]trace.Release{}
	for name, r := range p.releases {
		loaded[name] = trace.Release{Label: r.Label, Chart: r.Chart != nil, ForeignKinds: foreignKinds(r)}
	}
	return loaded
}

// foreignKinds names the kinds of other products that a release uses, as in Certificate.cert-manager.io, in order.
func foreignKinds(r *release.Release) []string {
	var kinds []string
	for _, m := range r.Foreign {
		kinds = append(kinds, m.GVK.GroupKind().String())
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}

func checkNotEmpty(report *reporter, s Scenario) {
	if len(s.Steps) == 0 {
		report.add("steps", "there is no step to judge")
	}
	if len(s.Invariants) == 0 {
		report.add("invariants", "there is no invariant, so the scenario could never fail")
	}
}

// setCatchUp checks the scenario's catchUp, and puts it in the place of the profile's.
func setCatchUp(report *reporter, catchUp *metav1.Duration, prof *profile.Profile) {
	switch {
	case catchUp == nil || prof == nil:
	case prof.Database == "":
		report.add("catchUp", "catchUp: only the replicas of a database catch up, and the profile has none")
	case catchUp.Duration < 0:
		report.add("catchUp", fmt.Sprintf("catchUp is %s; want a duration such as 2m", catchUp.Duration))
	default:
		prof.CatchUp = catchUp
	}
}

// checkStartTimes reports each start time of a preflight that is for a component that the profile lacks.
func checkStartTimes(report *reporter, preflight *trace.Preflight, prof *profile.Profile) {
	if preflight == nil || prof == nil || prof.Components == nil {
		return
	}
	var components []string
	for _, c := range prof.Components {
		components = append(components, c.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(preflight.StartSeconds)) {
		if name != "" && !slices.Contains(components, name) {
			report.problems.Add("start time", input.Unknown("component", name, components))
		}
	}
}

// itemPath returns the path of a list's item, such as "steps[1]".
func itemPath(list string, index int) string { return fmt.Sprintf("%s[%d]", list, index) }
