package release

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// usualManifests are tried in turn if none are named.
var usualManifests = []string{
	"bundle.yaml", "dist/install.yaml", "deploy", "manifests",
	"config/installation", "config/install", "config/default",
}

// copyManifests fills dir/manifests with those that a source tree ships. module is the folder of the operator's go.mod.
func (s source) copyManifests(t tree, module, dir string) error {
	paths, err := s.manifestPaths(t, module)
	if err != nil {
		return err
	}
	files, err := t.read(paths)
	if err != nil {
		return fmt.Errorf("manifests: %w", err)
	}
	if files == nil {
		return fmt.Errorf("manifests: %q holds no YAML or JSON file", t.shorten(strings.Join(paths, ",")))
	}
	if err := os.Mkdir(filepath.Join(dir, "manifests"), 0o755); err != nil {
		return err
	}
	for i, f := range files {
		// The number keeps the order, and the rest tells a reader of an error where the file came from.
		origin := strings.TrimSuffix(t.shorten(f.name()), ".yaml")
		name := fmt.Sprintf("%04d-%.200s.yaml", i, unsafeInName.ReplaceAllString(origin, "-"))
		if err := os.WriteFile(filepath.Join(dir, "manifests", name), f.text, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// manifestPaths returns what the manifests option matches, or else the usual place.
func (s source) manifestPaths(t tree, module string) ([]string, error) {
	if !s.options.Has("manifests") {
		return findUsualManifests(module, t.root)
	}
	var paths []string
	for _, pattern := range s.list("manifests") {
		matches, _ := fs.Glob(os.DirFS(t.root), filepath.Clean(pattern))
		if matches == nil {
			return nil, fmt.Errorf("manifests: the source has nothing at %q; paths start at its top", pattern)
		}
		for _, match := range matches {
			// A pattern such as crd/*.yaml asks for the files as they are.
			if !isKustomization(match) || isKustomization(pattern) {
				paths = append(paths, filepath.Join(t.root, match))
			}
		}
	}
	return paths, nil
}

// findUsualManifests returns the first of the usualManifests in the first folder that has one.
func findUsualManifests(dirs ...string) ([]string, error) {
	for _, dir := range dirs {
		for _, usual := range usualManifests {
			path := filepath.Join(dir, usual)
			if _, err := os.Lstat(path); err == nil && !isChartSource(path, map[string]bool{}) {
				return []string{path}, nil
			}
		}
	}
	return nil, fmt.Errorf("the source has no manifests at %s; name the paths, as in ?manifests=config/crd,config/rbac, or load a chart as helm:CHART",
		strings.Join(usualManifests, ", "))
}

// isChartSource reports whether reading a folder would come upon a Helm chart, whose templates are no manifests.
// It follows symbolic links, as that reading does. seen holds the folders that have been looked at.
func isChartSource(dir string, seen map[string]bool) bool {
	target, err := filepath.EvalSymlinks(dir)
	if err != nil || seen[target] || findKustomization(dir) != "" {
		return false
	}
	seen[target] = true
	entries, _ := os.ReadDir(dir)
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		inner := filepath.Join(dir, entry.Name())
		return entry.Name() == "Chart.yaml" || dirExists(inner) && isChartSource(inner, seen)
	})
}
