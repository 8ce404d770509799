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

// minDigest is the length from which an annotation's value may pick one of several files.
const minDigest = 5

// digestField matches the template fields through which operators make a new config restart a pod.
var digestField = regexp.MustCompile(`^metadata\.(annotations|labels)\[|\.env\[[^\]]*\]\.value$|\.(configMap(Ref)?\.name|secretRef\.name|secretName)$`)

// File is one that a pod reads.
type File struct {
	trace.File
	// Name has no digest. Source is the ConfigMap or Secret in its state at the time.
	Name   string
	Source Version
	// mount pairs it with the same file of another pod.
	mount string
}

type reference struct{ mount, kind, name string }

func references(spec json.RawMessage) (refs []reference) {
	type named struct{ Name, SecretName string }
	type source struct{ ConfigMap, Secret, ConfigMapRef, SecretRef named }
	var pod struct {
		Volumes []struct {
			Name string
			source
			Projected struct{ Sources []source }
		}
		Containers []struct{ EnvFrom []source }
	}
	_ = json.Unmarshal(spec, &pod)
	add := func(mount string, sources ...source) {
		for _, s := range sources {
			refs = append(refs, reference{mount, "ConfigMap", s.ConfigMap.Name + s.ConfigMapRef.Name},
				reference{mount, "Secret", s.Secret.Name + s.Secret.SecretName + s.SecretRef.Name})
		}
	}
	for _, v := range pod.Volumes {
		add(v.Name, append(v.Projected.Sources, v.source)...)
	}
	for _, c := range pod.Containers {
		add("", c.EnvFrom...)
	}
	return refs
}

// Files returns those that a pod with this spec and these annotations would read at a moment.
// Of several whose names differ by a digest, it reads the one that an annotation names.
func (t *Timeline) Files(namespace string, spec json.RawMessage, annotations map[string]string, moment int) (files []File) {
	for _, ref := range references(spec) {
		namesakes := t.byRef[ref.kind+"/"+namespace+"/"+ref.name]
		i := slices.IndexFunc(namesakes, func(o *Object) bool { return moment < o.Deleted })
		if i < 0 {
			continue
		}
		source := namesakes[i].AsOf(moment)
		names := slices.Sorted(maps.Keys(source.Files))
		chosen := map[string]string{}
		for _, name := range names {
			for _, value := range annotations {
				if base, ok := strings.CutSuffix(name, "-"+value); ok && len(value) >= minDigest {
					chosen[name] = base
				}
			}
		}
		for _, name := range names {
			other := slices.ContainsFunc(slices.Collect(maps.Values(chosen)), func(base string) bool { return name == base || strings.HasPrefix(name, base+"-") })
			if chosen[name] != "" || !other {
				files = append(files, File{source.Files[name], cmp.Or(chosen[name], name), source, ref.mount})
			}
		}
	}
	return files
}

// PodFiles is Files for a state of a pod.
func (t *Timeline) PodFiles(v Version, moment int) []File {
	return t.Files(v.Namespace, v.Spec, v.Annotations, moment)
}

// TemplateFiles is Files for a pod that a workload would make.
func (t *Timeline) TemplateFiles(w *Object, moment int) []File {
	template := templateIn(w.AsOf(moment))
	var annotations map[string]string
	_ = json.Unmarshal(explain.Field(template, "metadata.annotations"), &annotations)
	return t.Files(w.Namespace, explain.Field(template, "spec"), annotations, moment)
}

// startedFiles returns the files as they were when a pod's containers last started.
func (t *Timeline) startedFiles(pod *Pod, state Version) []File {
	i := slices.IndexFunc(pod.Versions, func(v Version) bool { return v.Pod.Restarts == state.Pod.Restarts })
	// An operator may make a pod's ConfigMap just after its workload.
	if j := slices.IndexFunc(pod.Versions, func(v Version) bool { return v.Pod.Ready }); j > i && pod.Versions[j].At <= state.At {
		i = j
	}
	return t.PodFiles(state, pod.Versions[i].At)
}

// behindDigest adds the config keys that changed, if one of the causes can be a digest of them.
func behindDigest(causes []Cause, files func() (before, after []File)) []Cause {
	i := slices.IndexFunc(causes, func(c Cause) bool { return digestField.MatchString(c.Path) })
	if i < 0 {
		return causes
	}
	digest := causes[i]
	before, after := files()
	for _, now := range after {
		j := slices.IndexFunc(before, func(old File) bool { return old.mount == now.mount && old.Name == now.Name })
		if j >= 0 && before[j].Digest == now.Digest {
			continue
		}
		changes := []explain.Change{{Path: now.Name, Kind: explain.Added}}
		if j >= 0 {
			changes[0].Kind = explain.Changed
			if before[j].Entries != nil && now.Entries != nil {
				changes[0].Kind = explain.Reformatted
				if keys := explain.DiffConfig(before[j].Entries, now.Entries); keys != nil {
					changes = keys
				}
			}
		}
		for _, change := range changes {
			causes = append(causes, Cause{change, now.Source.Kind + " " + now.Source.Name + ", " + now.Name, cmp.Or(now.Source.By, digest.By), digest.Path})
		}
	}
	return causes
}
