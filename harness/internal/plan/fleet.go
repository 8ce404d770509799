package plan

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/rolldrill/rolldrill/harness/internal/dump"
	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/internal/partition"
	"github.com/rolldrill/rolldrill/harness/internal/release"
)

// Fleet returns a dump, which may be nil, with what the profile and the releases say about dividing it.
func (p *Plan) Fleet(d *dump.Dump) (partition.Fleet, error) {
	f := partition.Fleet{Resources: p.Profile.Resources, ClusterScoped: func(m input.Manifest) bool { return isClusterScoped(m, p.releases) }}
	if d != nil {
		f.Objects, f.Unready = d.Objects, d.Unready
	}
	for name := range p.releases {
		for _, r := range p.withCompanions(name) {
			pod, err := json.Marshal(r.Pod)
			if err != nil {
				return f, err
			}
			f.Releases = append(f.Releases, input.ParseOne("the operator's pod", pod, &input.Problems{}))
			for _, m := range r.Manifests {
				if m.GVK.Kind != "CustomResourceDefinition" {
					f.Releases = append(f.Releases, m.Document)
				}
			}
		}
	}
	return f, nil
}

// ChartClusters returns the clusters that the releases' charts hold. One that several charts hold is listed for each.
func (p *Plan) ChartClusters() []input.Manifest {
	var clusters []input.Manifest
	for _, name := range slices.Sorted(maps.Keys(p.releases)) {
		chart := p.releases[name].Chart
		if chart == nil {
			continue
		}
		for _, m := range chart.Objects {
			if m.Namespace == "" {
				m.Namespace = chart.Namespace
			}
			if slices.Contains(p.Profile.Resources, m.GVK.Kind) {
				clusters = append(clusters, m)
			}
		}
	}
	return clusters
}

// ReleaseDigest returns a hash of a release and its companions that is the same on every machine.
func (p *Plan) ReleaseDigest(name string) (string, error) {
	hash := sha256.New()
	for _, r := range p.withCompanions(name) {
		files, err := r.Files()
		if err != nil {
			return "", err
		}
		for _, file := range files {
			sum, err := hashProgram(file)
			if err != nil {
				return "", err
			}
			hash.Write(sum)
		}
		settings, err := stableSettings(r, p.releases[name].Chart != nil)
		if err != nil {
			return "", err
		}
		hash.Write(settings)
	}
	return fmt.Sprintf("%x", hash.Sum(nil)), nil
}

// stableSettings returns a release's manifests without its Secrets. A chart may render certificates and their
// checksums anew each time, so its version, its values and its CRDs stand for its manifests.
func stableSettings(r *release.Release, fromChart bool) ([]byte, error) {
	var settings []byte
	for _, m := range r.Manifests {
		if m.GVK.Kind == "CustomResourceDefinition" || (!fromChart && m.GVK.Kind != "Secret") {
			settings = append(settings, m.JSON()...)
		}
	}
	if r.Workload != nil && !fromChart {
		settings = append(settings, r.Workload.JSON()...)
	}
	if r.Chart == nil {
		return settings, nil
	}
	_, values, err := r.Chart.ReadValues()
	return slices.Concat(settings, []byte(r.Label), values), err
}
