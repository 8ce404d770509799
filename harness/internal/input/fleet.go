package input

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/rolldrill/rolldrill/harness/internal/walk"
)

// ReadManifests reads a file, or the YAML and JSON files under a folder in name order. It follows symbolic links,
// and reads each file once. The objects are packed. Mistakes about the path itself are reported at place.
func ReadManifests(files fs.FS, name, place string, problems *Problems) []Manifest {
	return NewFleetBudget().ReadManifests(files, name, place, problems)
}

// ReadManifests is the function of that name, for one of several paths.
func (b *Budget) ReadManifests(files fs.FS, name, place string, problems *Problems) []Manifest {
	// All files are read before any is parsed, so that too much input is refused at once.
	loaded, err := b.load(files, name)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		problems.Add(place, fmt.Sprintf("cannot read %q: %s", pathErr.Path, pathErr.Err))
		return nil
	}
	var manifests []Manifest
	before := len(*problems)
	for i, file := range loaded {
		loaded[i].data = nil
		p := newParser(file.name, b, problems)
		manifests = append(manifests, p.parsePacked(file.data)...)
		if p.pastLimit != nil {
			return nil
		}
	}
	if len(manifests) == 0 && len(*problems) == before {
		problems.Add(place, fmt.Sprintf("%q holds no Kubernetes objects", name))
	}
	return manifests
}

type loadedFile struct {
	name string
	data []byte
}

// load returns the content of the manifests at a path. An error is a *fs.PathError.
func (b *Budget) load(files fs.FS, name string) ([]loadedFile, error) {
	found, err := walk.Files(files, name, HasManifestExtension)
	if err != nil {
		return nil, err
	}
	var loaded []loadedFile
	for _, file := range found {
		if file.Repeated {
			continue
		}
		data, err := b.ReadFile(files, file.Path)
		if err != nil {
			return nil, &fs.PathError{Op: "read", Path: file.Path, Err: errors.New(Cause(err))}
		}
		loaded = append(loaded, loadedFile{file.Path, data})
	}
	return loaded, nil
}

// ParsePacked is ParseManifests for a file that may be large. It packs each object before it parses the next.
func ParsePacked(file string, data []byte, problems *Problems) []Manifest {
	p := newParser(file, NewFleetBudget(), problems)
	if !p.passes(0, p.budget.spend(sizeOf(data))) {
		return nil
	}
	return p.parsePacked(data)
}

// A packer collects the objects of one file.
type packer struct {
	*parser
	manifests []Manifest
	// ofObjects are the mistakes in the objects, which are reported after those in the text.
	ofObjects Problems
}

// parsePacked is ParsePacked for data that has been counted.
func (p *parser) parsePacked(data []byte) []Manifest {
	k := &packer{parser: p}
	for part := range p.parts(data) {
		if k.addItemByItem(part) {
			continue
		}
		for d := range p.documents(part) {
			if !k.add(d) {
				break
			}
		}
	}
	p.problems.addAll(k.ofObjects)
	return k.manifests
}

// add packs the objects of a document. It reports whether there is room for more.
func (k *packer) add(d *Document) bool {
	line := d.Root.Line
	manifests := manifestsOf(d, &k.ofObjects)
	for _, m := range manifests {
		m.Pack()
		if m.Status != nil {
			m.Status.Pack()
		}
	}
	k.manifests = append(k.manifests, manifests...)
	// A document that is no object has taken its time too.
	k.budget.objects += max(len(manifests), 1)
	if k.budget.objects > maxObjects {
		k.fail(line, limitError(fmt.Sprintf("the input is over the limit of %d thousand objects", maxObjects/1000)))
	}
	return !k.failed
}
