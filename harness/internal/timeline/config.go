package timeline

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/explain"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// minDigestLength is the length from which an annotation's value may pick one of several files.
const minDigestLength = 5

// digestField matches the template fields through which operators make a new config restart a pod.
var digestField = regexp.MustCompile(`^metadata\.(annotations|labels)\[|\.env\[[^\]]*\]\.value$|\.(configMap(Ref)?\.name|secretRef\.name|secretName)$`)

// File is a key of a ConfigMap or Secret that a pod reads.
type File struct {
	trace.File
	// Name is the key, less any digest at its end.
	Name string
	// Source is the ConfigMap or Secret in its state at the time.
	Source Version
	// volume pairs it with the same file of another pod. It is "" for envFrom.
	volume string
}

// ConfigReader finds the files that pods read.
type ConfigReader struct {
	objects *ObjectIndex
	specs   *specCache
}

// PodFiles returns the files that a pod in some state would read at a moment.
func (c ConfigReader) PodFiles(pod Version, moment int) []File {
	return c.files(pod.Namespace, pod.Spec, pod.Annotations, moment)
}

// TemplateFiles returns the files that a pod would read if a workload made it at a moment.
func (c ConfigReader) TemplateFiles(workload *Object, moment int) []File {
	template := c.specs.template(workload.AsOf(moment).Object)
	var annotations map[string]string
	// A template need not have annotations.
	_ = json.Unmarshal(explain.Field(template, "metadata.annotations"), &annotations)
	return c.files(workload.Namespace, explain.Field(template, "spec"), annotations, moment)
}

// configMapFiles returns the files of ConfigMaps that a pod, or one that a workload made, would read at a moment.
func (c ConfigReader) configMapFiles(unit *Object, moment int) []File {
	files := c.PodFiles(unit.AsOf(moment), moment)
	if unit.Workload != nil {
		files = c.TemplateFiles(unit, moment)
	}
	return slices.DeleteFunc(files, func(file File) bool { return file.Source.Kind != "ConfigMap" || file.Source.Name == RootCA })
}

// ConfigMapChanges returns how the ConfigMaps of a pod or a workload at one moment differ from those of another at a later one.
func (c ConfigReader) ConfigMapChanges(first *Object, from int, last *Object, to int) []explain.Change {
	var changes []explain.Change
	before := c.configMapFiles(first, from)
	for _, file := range c.configMapFiles(last, to) {
		changes = append(changes, fileChanges(before, file)...)
	}
	return changes
}

// filesAtStart returns the files as they were when the containers of a pod in some state last started.
func (c ConfigReader) filesAtStart(pod *Pod, state Version) []File {
	return c.PodFiles(state, startOf(pod, state))
}

// startOf returns the moment at which the containers of a pod in some state last started.
func startOf(pod *Pod, state Version) int {
	started := slices.IndexFunc(pod.Versions, func(v Version) bool { return v.Pod.Restarts == state.Pod.Restarts })
	// An operator may make a pod's ConfigMap just after its workload, so a first start is dated by readiness.
	firstReady := slices.IndexFunc(pod.Versions, func(v Version) bool { return v.Pod.Ready })
	if firstReady > started && pod.Versions[firstReady].At <= state.At {
		started = firstReady
	}
	return pod.Versions[started].At
}

// Unloaded returns how the files and variables that a pod takes from a ConfigMap or Secret have changed between two
// moments. It leaves out what changed before the pod's containers last started.
func (c ConfigReader) Unloaded(pod *Pod, ref Reference, from, to int) []Cause {
	state := pod.AsOf(to)
	read := func(moment int) []File {
		source := c.objects.At(ref.Kind, pod.Namespace, ref.Name, moment)
		if source == nil {
			return nil
		}
		return slices.DeleteFunc(filesIn(source.AsOf(moment), "", state.Annotations), func(file File) bool {
			return ref.Keys != nil && !slices.Contains(ref.Keys, file.Name)
		})
	}
	before, after := read(max(from, startOf(pod, state))), read(to)
	causes := configCauses(Cause{}, before, after)
	for _, file := range before {
		if !slices.ContainsFunc(after, func(now File) bool { return now.Name == file.Name }) {
			last := c.objects.Get(file.Source.UID)
			causes = append(causes, Cause{
				Change: explain.Change{Path: file.Name, Kind: explain.Removed},
				Object: ref.Kind + " " + ref.Name + ", " + file.Name, By: cmp.Or(last.DeletedBy, last.AsOf(to).By),
			})
		}
	}
	return causes
}

func (c ConfigReader) files(namespace string, podSpec json.RawMessage, annotations map[string]string, moment int) []File {
	var files []File
	for _, ref := range References(podSpec) {
		if !ref.isConfig {
			continue
		}
		candidates := c.objects.named(ref.Kind, namespace, ref.Name)
		i := slices.IndexFunc(candidates, func(o *Object) bool { return moment < o.Deleted })
		if i >= 0 {
			files = append(files, filesIn(candidates[i].AsOf(moment), ref.volume, annotations)...)
		}
	}
	return files
}

// filesIn returns the files of a ConfigMap or Secret that a pod with these annotations reads.
// Of several whose names differ only by a digest, it reads the one that an annotation names.
func filesIn(source Version, volume string, annotations map[string]string) []File {
	keys := slices.Sorted(maps.Keys(source.Files))
	// selected maps each key that ends in an annotation's value to its name without that.
	selected := map[string]string{}
	for _, key := range keys {
		for _, value := range annotations {
			digest := cmp.Or(source.Files[key].MaskedSuffixes[value], value)
			name, hasDigest := strings.CutSuffix(key, "-"+digest)
			if hasDigest && len(digest) >= minDigestLength {
				selected[key] = name
			}
		}
	}
	var files []File
	for _, key := range keys {
		if selected[key] != "" || !isVariantOfAny(key, selected) {
			files = append(files, File{File: source.Files[key], Name: cmp.Or(selected[key], key), Source: source, volume: volume})
		}
	}
	return files
}

// isVariantOfAny reports whether a key has the name of a selected file, with some digest or with none.
func isVariantOfAny(key string, selected map[string]string) bool {
	for _, name := range selected {
		if key == name || strings.HasPrefix(key, name+"-") {
			return true
		}
	}
	return false
}

// findDigest returns the first cause whose field can hold a digest of a pod's config.
func findDigest(causes []Cause) (digest Cause, found bool) {
	for _, cause := range causes {
		if digestField.MatchString(cause.Path) {
			return cause, true
		}
	}
	return Cause{}, false
}

// configCauses returns the changes of config that lie behind a changed digest.
func configCauses(digest Cause, before, after []File) []Cause {
	var causes []Cause
	for _, file := range after {
		for _, change := range fileChanges(before, file) {
			causes = append(causes, Cause{
				Change:      change,
				Object:      file.Source.Kind + " " + file.Source.Name + ", " + file.Name,
				By:          cmp.Or(file.Source.By, digest.By),
				DigestField: digest.Path,
			})
		}
	}
	return causes
}

// fileChanges compares a file with its counterpart among earlier ones, key by key if both could be parsed.
func fileChanges(earlier []File, file File) []explain.Change {
	i := slices.IndexFunc(earlier, func(old File) bool { return old.volume == file.volume && old.Name == file.Name })
	if i < 0 {
		return []explain.Change{{Path: file.Name, Kind: explain.Added}}
	}
	old := earlier[i]
	if old.Digest == file.Digest {
		return nil
	}
	if old.Entries == nil || file.Entries == nil {
		return []explain.Change{{Path: file.Name, Kind: explain.Changed}}
	}
	keys := explain.DiffConfig(old.Entries, file.Entries)
	if keys == nil {
		return []explain.Change{{Path: file.Name, Kind: explain.Reformatted}}
	}
	return keys
}
