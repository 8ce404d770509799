package harness

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/rolldrill/rolldrill/harness/internal/drill"
	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/internal/redact"
	"github.com/rolldrill/rolldrill/harness/internal/release"
	"github.com/rolldrill/rolldrill/harness/trace"
)

const maxCopies = 10000

func (p *plan) addStep(s Step, at string, setup bool) {
	var chosen []string
	step := drill.Step{Place: p.place(at)}
	choose := func(action, target string, run drill.Action) {
		chosen = append(chosen, action)
		step.Step, step.Run = trace.Step{Action: action, Target: target, Setup: setup}, run
	}
	if s.Operator != "" {
		choose("operator", s.Operator, drill.Swap(p.release(s.Operator, at+".operator")))
	}
	if s.Install != "" {
		choose("install", s.Install, drill.Install(p.release(s.Install, at+".install")))
	}
	if s.Exec != nil {
		choose("exec", strings.TrimSpace(s.Exec.Release+" "+strings.Join(s.Exec.Command, " ")), p.exec(*s.Exec, at+".exec"))
	}
	if s.Apply != "" {
		choose("apply", s.Apply, p.apply(s.Apply, s.Copies, at+".apply"))
	}
	if s.Patch != nil {
		choose("patch", s.Patch.Object, p.patch(s.Patch, at+".patch"))
	}
	if s.Delete != "" {
		choose("delete", s.Delete, drill.Delete(p.target(s.Delete, at+".delete")))
	}
	if s.Pause != "" {
		choose("pause", s.Pause, drill.SetPaused(p.pausable(s.Pause, at+".pause"), true))
	}
	if s.Resume != "" {
		choose("resume", s.Resume, drill.SetPaused(p.pausable(s.Resume, at+".resume"), false))
	}
	if s.Fault != nil {
		target, run := p.fault(*s.Fault, at+".fault")
		choose("fault", target, run)
	}
	if s.SQL != nil {
		choose("sql", redact.New().SQL(s.SQL.Statement), p.sql(*s.SQL, at+".sql"))
	}
	if s.Heal != "" {
		choose("heal", s.Heal, p.heal(s.Heal, at+".heal"))
	}
	if s.Do != nil {
		choose("do", at, drill.Do(s.Do))
	}

	if len(chosen) > 1 {
		p.complain(at, "a step takes one action, not "+strings.Join(chosen, " and "))
	} else if chosen == nil && !p.reported(at) {
		p.complain(at, "a step needs one of operator, install, apply, patch, delete, pause, resume, sql, exec, fault and heal")
	}
	if s.Copies < 0 || s.Copies > maxCopies || s.Copies > 0 && s.Apply == "" {
		p.complain(at+".copies", fmt.Sprintf("copies is %d; want 1 to %d, beside apply", s.Copies, maxCopies))
	}
	if s.Until != nil {
		if step.Until = s.Until.Restarts; setup {
			p.complain(at+".until", "until belongs in steps: setup must come to rest")
		} else if step.Until < 1 {
			p.complain(at+".until", fmt.Sprintf("until: restarts is %d, want 1 or more", step.Until))
		}
	}
	p.steps = append(p.steps, step)
}

// reported says whether a misspelt field has already explained why something is missing at a path.
func (p *plan) reported(at string) bool {
	return slices.ContainsFunc(p.origin.problems, func(problem string) bool { return strings.Contains(problem, " "+at) })
}

// release finds one by name, and learns its kinds.
func (p *plan) release(name, at string) *release.Release {
	r := p.bound(name, at)
	if r == nil {
		p.unreadable = true
		return nil
	}
	for _, each := range append(slices.Clone(r.Companions), r) {
		for _, crd := range each.CRDs {
			p.kinds.Define(crd)
		}
	}
	return r
}

func (p *plan) bound(name, at string) *release.Release {
	r, bound := p.releases[name]
	if !bound {
		p.complain(at, input.Unknown("release", name, slices.Collect(maps.Keys(p.releases)))+" (bind it under releases, or with --release)")
	}
	return r
}

func (p *plan) exec(e Exec, at string) drill.Action {
	for _, word := range e.Command {
		if info, err := os.Stat(word); err == nil && info.Mode().IsRegular() {
			p.tools = append(p.tools, word)
		}
	}
	if e.Release != "" {
		if r := p.bound(e.Release, at+".release"); r != nil {
			return drill.Exec(r.Tool(e.Command))
		}
		return nil
	}
	if len(e.Command) == 0 {
		p.complain(at, "exec: there is no command")
		return nil
	}
	program := e.Command[0]
	if strings.Contains(program, "/") {
		program, _ = filepath.Abs(p.origin.resolve(program))
	}
	program, err := exec.LookPath(program)
	if err != nil {
		p.complain(at, err.Error())
	}
	p.tools = append(p.tools, program)
	return drill.Exec((&release.Release{Label: filepath.Base(program), Program: program, Name: program}).Tool(e.Command[1:]))
}

func (p *plan) apply(file string, copies int, at string) drill.Action {
	var manifests []input.Manifest
	if file == dumpFile && p.origin.dump != nil {
		manifests = p.origin.dump.Objects
	} else {
		manifests = input.ReadManifests(p.origin.files, p.origin.resolve(file), p.place(at), &p.problems)
	}
	for _, m := range manifests {
		if p.kinds.Knows(m.GVK) || !p.unreadable {
			// A check cuts what is wrong, and a Fleet's objects are checked again for each run.
			checked := m
			if p.origin.dump != nil {
				checked.Document = m.Clone()
			}
			p.kinds.Check(checked, &p.problems)
		}
		var crd apiextensionsv1.CustomResourceDefinition
		if m.GVK.Kind == "CustomResourceDefinition" && json.Unmarshal(m.JSON(), &crd) == nil {
			p.kinds.Define(&crd)
		}
	}
	originals := manifests
	for n := range min(copies, maxCopies) {
		if n == 0 {
			manifests = nil
		}
		for _, m := range originals {
			m.Namespace = fmt.Sprintf("%s-%d", cmp.Or(m.Namespace, "default"), n+1)
			manifests = append(manifests, m)
		}
	}
	for _, m := range manifests {
		p.applied = append(p.applied, drill.Ref{Kind: m.GVK.Kind, Namespace: m.Namespace, Name: m.Name})
	}
	p.manifests = append(p.manifests, manifests...)
	return drill.Apply(manifests)
}

// pausable reads Kind/namespace/name, or the name of a cluster.
func (p *plan) pausable(text, at string) drill.Ref {
	if p.profile != nil && p.profile.Pause == nil {
		p.complain(at, "the profile does not say how to pause")
	}
	if strings.Count(text, "/") == 2 {
		return p.target(text, at)
	}
	name := p.named(text, at, "a cluster, as namespace/name")
	var applied []string
	for _, a := range p.applied {
		if p.profile != nil && slices.Contains(p.profile.Resources, a.Kind) {
			applied = append(applied, strings.TrimPrefix(namespaced(a), a.Kind+"/"))
		}
	}
	if p.profile != nil && !p.opaque() && !slices.Contains(applied, name) {
		p.complain(at, "no earlier step applies it: "+input.Unknown("cluster", name, applied))
	}
	namespace, name, _ := strings.Cut(name, "/")
	return drill.Ref{Namespace: namespace, Name: name}
}

// opaque reports whether an earlier step may have made objects of which the plan knows nothing.
func (p *plan) opaque() bool {
	return slices.ContainsFunc(p.steps, func(s drill.Step) bool { return s.Action == "do" || s.Action == "exec" })
}

func (p *plan) patch(patch *Patch, at string) drill.Action {
	ref := p.target(patch.Object, at+".object")
	var problems input.Problems
	merge := input.ParseOne(at, patch.Merge, &problems)
	if merge == nil || !json.Valid(patch.Merge) {
		p.complain(at+".merge", "merge: want a mapping, such as {spec: {replicas: 4}}")
		return nil
	}
	// The scenario's own document has the true line numbers, if the patch still is the one from the file.
	if d := p.origin.document; d != nil {
		if node := d.Find(at + ".merge"); node != nil && node.Kind == yaml.MappingNode {
			if inFile := (&input.Document{File: d.File, Root: node}); string(inFile.JSON()) == string(patch.Merge) {
				merge = inFile
			}
		}
	}
	if schema := p.kinds.Custom(ref.Kind); schema != nil {
		merge = merge.Clone()
		merge.CheckPatch(merge.Root, "", schema, &p.problems)
		return drill.Patch(ref, merge.JSON())
	}
	return drill.Patch(ref, patch.Merge)
}

// target reads a reference to an object that must exist. That can be told now only of the kind that users create.
func (p *plan) target(text, at string) drill.Ref {
	ref, ok := p.ref(text, at)
	if !ok || p.opaque() || p.profile == nil || slices.Index(p.profile.Resources, ref.Kind) != 0 {
		return ref
	}
	var applied []string
	for _, a := range p.applied {
		applied = append(applied, namespaced(a))
	}
	if !slices.Contains(applied, namespaced(ref)) {
		p.complain(at, "no earlier step applies it: "+input.Unknown("object", namespaced(ref), applied))
	}
	return ref
}

func (p *plan) sql(s SQL, at string) drill.Action {
	p.needDatabase(at)
	if strings.TrimSpace(s.Statement) == "" {
		p.complain(at, "sql: there is no statement")
	}
	if s.Cluster != "" {
		s.Cluster = p.named(s.Cluster, at+".cluster", "a cluster, as namespace/name")
	}
	return drill.SQL(s.Cluster, s.Statement)
}

func (p *plan) needDatabase(at string) {
	if p.profile != nil && p.profile.Database == "" {
		p.complain(at, "the profile has no database")
	}
}

// named reads namespace/name or, for the default namespace, name.
func (p *plan) named(text, at, want string) string {
	parts := strings.Split(text, "/")
	if len(parts) > 2 || slices.Contains(parts, "") {
		p.complain(at, fmt.Sprintf("%q: want %s", text, want))
	} else if len(parts) == 1 {
		return "default/" + text
	}
	return text
}
