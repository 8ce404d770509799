package input

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
)

// A limit bounds the size of a text. Bytes alone do not bound the memory that a text takes, since two bytes
// can make a node of 160. So entries are counted too. docs/input.md states all limits.
type limit struct{ bytes, entries int }

var (
	// fleetLimit is for objects that are packed as they are read. A dump of 1,000 tenants with their pods has about 175 MiB as JSON.
	fleetLimit = limit{bytes: 384 << 20, entries: 20_000_000}
	// treeLimit is for what is held as nodes: a document, an item of a List, or a whole file that is not packed.
	treeLimit = limit{bytes: 64 << 20, entries: 1_000_000}
	// aliasLimit bounds the text and the nodes that the anchors and aliases of one file add.
	aliasLimit = limit{bytes: 64 << 20, entries: 1_000_000}
)

const (
	maxDepth   = 200
	maxObjects = 500_000
	// maxComments bounds the lines of comment in a file. The YAML library keeps a record of each until the file ends.
	maxComments = 1_000_000
)

// A size is what a limit bounds. It is counted before anything is parsed.
type size struct {
	bytes, lines int
	// marks are the characters that can start a value or a comment. Each starts two nodes at most.
	marks int
}

func sizeOf(text []byte) size {
	s := size{bytes: len(text)}
	for i, c := range text {
		switch c {
		case ':', ',', '[', '{', '?', '#':
			s.marks++
		case '-':
			if i+1 == len(text) || text[i+1] <= ' ' || text[i+1] > '~' {
				s.marks++
			}
		case '\n':
			s.lines++
		}
	}
	return s
}

func (s size) plus(other size) size {
	return size{bytes: s.bytes + other.bytes, lines: s.lines + other.lines, marks: s.marks + other.marks}
}

// check returns a limitError if a size is over the limit. what names the thing that has the size.
func (l limit) check(what string, s size) error {
	if s.bytes > l.bytes {
		return limitError(fmt.Sprintf("%s is over the limit of %d MiB", what, l.bytes>>20))
	}
	if max(s.marks, s.lines) > l.entries {
		return limitError(fmt.Sprintf("%s is over the limit of %d million entries", what, l.entries/1_000_000))
	}
	return nil
}

// A limitError says that input is too large to be read safely, whether or not it is well formed.
type limitError string

func (e limitError) Error() string { return string(e) }

// A Budget bounds several files together, so that many files cannot do what one may not.
type Budget struct {
	limit   limit
	spent   size
	objects int
}

// NewBudget returns a budget for files that are held whole, such as the manifests of a release.
func NewBudget() *Budget { return &Budget{limit: treeLimit} }

// NewFleetBudget returns a budget for ReadManifests, which packs objects and so can take far more.
func NewFleetBudget() *Budget { return &Budget{limit: fleetLimit} }

func (b *Budget) spend(s size) error {
	b.spent = b.spent.plus(s)
	return b.limit.check("the input", b.spent)
}

// ReadFile is fs.ReadFile with the limits of NewBudget.
func ReadFile(files fs.FS, name string) ([]byte, error) { return NewBudget().ReadFile(files, name) }

// ReadFile is fs.ReadFile that stops as soon as the budget is spent. It does not begin a file that is known to be too large.
func (b *Budget) ReadFile(files fs.FS, name string) ([]byte, error) {
	file, err := files.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if err := b.limit.check("the input", b.spent.plus(size{bytes: int(info.Size())})); err != nil {
		return nil, err
	}
	at, canReread := file.(io.ReaderAt)
	if !canReread || !info.Mode().IsRegular() || info.Size() == 0 {
		return io.ReadAll(spendingReader{file, b})
	}
	// A file that can be read twice takes no memory until it has been counted, and then only its size.
	if _, err := io.Copy(io.Discard, spendingReader{io.NewSectionReader(at, 0, info.Size()), b}); err != nil {
		return nil, err
	}
	data := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	_, err = data.ReadFrom(io.LimitReader(file, info.Size()))
	return data.Bytes(), err
}

// A spendingReader fails once what it has read is over a budget.
type spendingReader struct {
	io.Reader
	budget *Budget
}

func (r spendingReader) Read(buffer []byte) (int, error) {
	n, err := r.Reader.Read(buffer)
	if err := r.budget.spend(sizeOf(buffer[:n])); err != nil {
		return 0, err
	}
	return n, err
}

// CheckLimits is for a file that another YAML reader is to get, such as Helm or Kustomize, which count no bytes.
// It fails only if the file is past a limit. What else may be wrong with it is left to that reader.
func (b *Budget) CheckLimits(file string, data []byte) error {
	p := newParser(file, b, &Problems{})
	p.spendAndParse(data)
	return p.pastLimit
}
