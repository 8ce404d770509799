package dump

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/input"
)

// separateFiles finds the files that give one name to different objects, with no namespace in either.
// It returns, by file name, a namespace of its own for the earlier file of each such pair.
func (d *Dump) separateFiles(all []input.Manifest) map[string]string {
	namespaces := map[string]string{}
	latest := map[key]input.Manifest{}
	for _, m := range all {
		earlier, repeated := latest[keyOf(m)]
		latest[keyOf(m)] = m
		if !repeated || !clashAcrossFiles(earlier, m) || namespaces[earlier.File] != "" {
			continue
		}
		namespace := fmt.Sprintf("%.50s-%d", namespaceStem(earlier.File), len(namespaces)+1)
		namespaces[earlier.File] = namespace
		d.Notes = append(d.Notes, fmt.Sprintf("%s also defines %s %s, so the objects of %s went to the namespace %s",
			m.File, m.GVK.Kind, m.Name, earlier.File, namespace))
	}
	return namespaces
}

func clashAcrossFiles(a, b input.Manifest) bool {
	return a.Namespace == "" && b.Namespace == "" && a.File != b.File && !bytes.Equal(a.JSON(), b.JSON())
}

// namespaceStem turns a file's name into the start of a valid namespace name.
func namespaceStem(file string) string {
	stem := strings.TrimSuffix(path.Base(file), path.Ext(file))
	stem = notInName.ReplaceAllString(strings.ToLower(stem), "-")
	return cmp.Or(strings.Trim(stem, "-"), "file")
}

// dropRepeats returns each object once, and reports repeats that differ. An object with no namespace gets that of its file, if any.
func dropRepeats(all []input.Manifest, fileNamespaces map[string]string, problems *input.Problems) (unique []input.Manifest) {
	type identity struct {
		group string
		key   key
	}
	first := map[identity]input.Manifest{}
	for _, m := range all {
		m.Namespace = cmp.Or(m.Namespace, fileNamespaces[m.File])
		id := identity{m.GVK.Group, keyOf(m)}
		earlier, repeated := first[id]
		if !repeated {
			first[id] = m
			unique = append(unique, m)
		} else if !bytes.Equal(earlier.JSON(), m.JSON()) && !slices.Contains(derivedKinds, m.GVK.Kind) {
			problems.Add(m.Place(""), fmt.Sprintf("%s %s/%s differs from the one at %s; keep one of them",
				m.GVK.Kind, id.key.namespace, m.Name, earlier.Place("")))
		}
	}
	return unique
}
