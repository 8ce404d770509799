package release

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/input"
)

// A tree is where a release's manifests may lie: a source tree, an image's files or, as the zero value, the whole machine.
type tree struct {
	// root is absolute, and has no symbolic link in it.
	root string
}

func newTree(dir string) (tree, error) {
	root, err := filepath.EvalSymlinks(absolute(dir))
	return tree{root}, err
}

// shorten makes the paths in a text relative to the root.
func (t tree) shorten(text string) string {
	if t.root == "" {
		return text
	}
	return strings.ReplaceAll(strings.ReplaceAll(text, t.root+"/", ""), t.root, ".")
}

// resolve follows the symbolic links in a path. It refuses one that ends outside the tree.
func (t tree) resolve(name string) (string, error) {
	target, err := filepath.EvalSymlinks(absolute(name))
	if err != nil {
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err
		}
		return "", fmt.Errorf("cannot read %q: %w", t.shorten(name), err)
	}
	if t.root != "" && !isWithin(target, t.root) {
		return "", fmt.Errorf("%q leads out of the release's files", t.shorten(name))
	}
	return target, nil
}

func isWithin(name, dir string) bool {
	relative, err := filepath.Rel(dir, name)
	return err == nil && filepath.IsLocal(relative)
}

func dirExists(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}

func fileExists(name string) bool {
	info, err := os.Stat(name)
	return err == nil && !info.IsDir()
}

// A manifestFile is a file of manifests, or a kustomization and what it renders.
type manifestFile struct {
	// path is the one by which it was found, and target is that with its symbolic links followed.
	path, target string
	rendering
}

// name is the file's name in messages. The line numbers that follow it are those of its text.
func (f manifestFile) name() string {
	if isKustomization(f.path) {
		return "kustomize build " + filepath.Dir(f.path)
	}
	return f.path
}

// readManifests returns the objects in files and folders. Mistakes about the paths are reported at place.
func (t tree) readManifests(paths []string, place string, problems *input.Problems) []input.Manifest {
	files, err := t.read(paths)
	if err != nil {
		problems.Add(place, err.Error())
		return nil
	}
	before := len(*problems)
	var manifests []input.Manifest
	budget := input.NewBudget()
	for _, f := range files {
		manifests = append(manifests, budget.ParseManifests(f.name(), f.text, problems)...)
	}
	if manifests == nil && len(*problems) == before {
		problems.Add(place, fmt.Sprintf("%q holds no Kubernetes objects", strings.Join(paths, ",")))
	}
	return manifests
}

// read returns the manifests in files and folders, in the order of the paths and then of their names. A folder with a
// kustomization is rendered. What a kustomization takes in, such as a base or a patch, is not returned a second time.
func (t tree) read(paths []string) ([]manifestFile, error) {
	w := walker{tree: t, seen: map[string]bool{}, budget: input.NewBudget()}
	for _, path := range paths {
		if err := w.visit(path, true); err != nil {
			return nil, err
		}
	}
	var files []manifestFile
	renderedBy := map[string]string{}
	for _, f := range w.files {
		if w.isTakenIn(f) {
			continue
		}
		if f.err != nil {
			return nil, fmt.Errorf("%s: %w", t.shorten(f.path), f.err)
		}
		for _, object := range f.objects {
			if other, repeated := renderedBy[object]; repeated {
				return nil, fmt.Errorf("%s and %s both render %s; name the folder of one", t.shorten(other), t.shorten(f.path), object)
			}
			renderedBy[object] = f.path
		}
		files = append(files, f)
	}
	return files, nil
}

// A walker finds manifests. It follows symbolic links, and comes to each file once.
type walker struct {
	tree
	seen   map[string]bool
	files  []manifestFile
	budget *input.Budget
}

// visit adds a file or a folder. A file that was named is read whatever its extension.
func (w *walker) visit(path string, named bool) error {
	wanted := named || input.HasManifestExtension(path)
	// A link that cannot be followed may have stood for a folder of manifests, unless its name says otherwise.
	mayBeFolder := filepath.Ext(path) == "" || dirExists(path)
	target, err := w.resolve(path)
	if err != nil && (wanted || mayBeFolder) {
		return err
	}
	isDir := dirExists(target)
	if err != nil || w.seen[target] || !wanted && !isDir && !isKustomization(path) {
		return nil
	}
	w.seen[target] = true
	if isDir {
		return w.visitFolder(path)
	}
	f := manifestFile{path: path, target: target}
	if isKustomization(path) {
		f.rendering = w.kustomize(filepath.Dir(path))
	} else {
		f.text, f.err = w.budget.ReadFile(input.Host, target)
	}
	w.files = append(w.files, f)
	return nil
}

func (w *walker) visitFolder(dir string) error {
	if file := findKustomization(dir); file != "" {
		return w.visit(file, true)
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return fmt.Errorf("cannot read %q: %s", w.shorten(dir), input.Cause(err))
	}
	for _, entry := range entries {
		if err := w.visit(filepath.Join(dir, entry.Name()), false); err != nil {
			return err
		}
	}
	return nil
}

// isTakenIn reports whether another file is a kustomization that has read this one. Of two that read each other, neither is.
func (w *walker) isTakenIn(f manifestFile) bool {
	return slices.ContainsFunc(w.files, func(other manifestFile) bool {
		return slices.Contains(other.inputs, f.target) && !slices.Contains(f.inputs, other.target)
	})
}
