package release

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/rolldrill/rolldrill/harness/internal/input"
)

// kustomizeLock is held while rendering, since Kustomize keeps its OpenAPI schema in a global.
var kustomizeLock sync.Mutex

// failedClone matches what Kustomize says when it cannot fetch a remote base.
var failedClone = regexp.MustCompile(`failed to run '|timeout running '|no 'git' program`)

func isKustomization(file string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(file))
}

// findKustomization returns the path of a folder's kustomization, or "".
func findKustomization(dir string) string {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		file := filepath.Join(dir, name)
		if _, err := os.Lstat(file); err == nil {
			return file
		}
	}
	return ""
}

// A rendering is the outcome of kustomize build.
type rendering struct {
	text []byte
	// objects identify those in the text.
	objects []string
	// inputs are the real paths of the files that were read, even if the build failed.
	inputs []string
	err    error
}

// kustomize renders a folder as kustomize build does, but lets it name files outside itself. It runs no plugin.
func (t tree) kustomize(dir string) rendering {
	files := &kustomizeFiles{FileSystem: filesys.MakeFsOnDisk(), tree: t, budget: input.NewBudget()}
	out, err := files.build(dir)
	out.inputs = files.read
	switch {
	case err == nil:
	case files.failure != nil && !failedClone.MatchString(err.Error()):
		// Kustomize tries a name as a file, as a folder and as a URL, and buries the cause among the three errors.
		out.err = files.failure
	case strings.Contains(err.Error(), "--enable-helm"), strings.Contains(err.Error(), "external plugins disabled"):
		out.err = errors.New("it needs Helm or a plugin, which rolldrill does not run for Kustomize; render it to a file, and name that")
	default:
		out.err = errors.New(t.shorten(err.Error()))
	}
	return out
}

// kustomizeFiles is the disk as Kustomize sees it.
type kustomizeFiles struct {
	filesys.FileSystem
	tree tree
	read []string
	// budget bounds the files of one build, with what their aliases expand to.
	budget *input.Budget
	// failure says why the file that was last asked for could not be read. It is nil if it could.
	failure error
}

func (k *kustomizeFiles) build(dir string) (out rendering, err error) {
	kustomizeLock.Lock()
	defer kustomizeLock.Unlock()
	// Some malformed patches and replacements make the library panic.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the Kustomize library failed on it: %v", cause)
		}
	}()
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionUnspecified
	options.LoadRestrictions = types.LoadRestrictionsNone
	objects, err := krusty.MakeKustomizer(options).Run(k, dir)
	if err != nil {
		return out, err
	}
	for _, object := range objects.Resources() {
		out.objects = append(out.objects, strings.TrimSpace(object.GetGvk().Group+" "+object.GetKind())+" "+filepath.Join(object.GetNamespace(), object.GetName()))
	}
	out.text, err = objects.AsYaml()
	return out, err
}

// ReadFile keeps Kustomize inside the tree, and the clones that it makes of remote bases.
func (k *kustomizeFiles) ReadFile(name string) ([]byte, error) {
	within := k.tree
	if isInClone(name) {
		within = tree{}
	}
	file, err := within.resolve(name)
	// Kustomize looks for a kustomization under each of its names.
	isProbe := isKustomization(name) && errors.Is(err, fs.ErrNotExist)
	if err != nil {
		if !isProbe {
			k.failure = err
		}
		return nil, err
	}
	k.failure = nil
	data, err := input.ReadFile(input.Host, file)
	if err != nil {
		return nil, err
	}
	k.read = append(k.read, file)
	k.failure = k.budget.CheckLimits(k.tree.shorten(file), data)
	if k.failure != nil {
		return nil, k.failure
	}
	return data, nil
}

func isInClone(name string) bool {
	temp, err := filepath.EvalSymlinks(os.TempDir())
	return err == nil && strings.HasPrefix(name, filepath.Join(temp, "kustomize-"))
}
