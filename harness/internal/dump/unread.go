package dump

import (
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/profile"
)

// Unread are the kinds of a live cluster that could not be listed.
type Unread []UnreadKind

// UnreadKind is one of them. Kind is "" if not even the names of its group's kinds could be read.
type UnreadKind struct {
	schema.GroupKind
	// name is for messages.
	name  string
	cause error
}

func (k UnreadKind) failure() error { return fmt.Errorf("listing %s: %w", k.name, k.cause) }

func (k UnreadKind) forbidden() bool { return apierrors.IsForbidden(k.cause) }

// Notes has a sentence for each kind.
func (u Unread) Notes() []string {
	var notes []string
	for _, kind := range u {
		if kind.forbidden() {
			notes = append(notes, "the context may not list "+kind.name)
		} else {
			notes = append(notes, "left out, as it cannot be read: "+kind.failure().Error())
		}
	}
	return notes
}

// Failed returns the kinds that the context may list, but could not.
func (u Unread) Failed() []schema.GroupKind {
	var kinds []schema.GroupKind
	for _, kind := range u {
		if !kind.forbidden() {
			kinds = append(kinds, kind.GroupKind)
		}
	}
	return kinds
}

// Needed returns the failure to list each kind that belongs to a product, or that owns pods of it. A rehearsal without such a kind
// would be of part of the fleet. Kinds that the context may not list are not among them, since an administrator has chosen those.
func (u Unread) Needed(p *profile.Profile, all []input.Manifest) error {
	if len(u) == 0 {
		return nil
	}
	groups := map[string]bool{}
	namespaces := map[string]bool{}
	if p.Group != "" {
		groups[p.Group] = true
	}
	for _, m := range all {
		if IsCustom(m) && slices.Contains(p.Resources, m.GVK.Kind) {
			groups[m.GVK.Group] = true
			namespaces[m.Namespace] = true
		}
	}
	// A cluster-scoped resource may have its pods anywhere.
	owners := podOwners(p, all, func(namespace string) bool { return namespaces[namespace] || namespaces[""] })
	var errs []error
	for _, kind := range u {
		isResource := p.Group == "" && slices.Contains(p.Resources, kind.Kind)
		ownsPods := slices.ContainsFunc(owners, func(owner schema.GroupKind) bool {
			return owner.Group == kind.Group && (owner.Kind == kind.Kind || kind.Kind == "")
		})
		if !kind.forbidden() && (groups[kind.Group] || isResource || ownsPods) {
			errs = append(errs, fmt.Errorf("%w; the profile %s needs that kind", kind.failure(), p.Name))
		}
	}
	return errors.Join(errs...)
}

// podOwners returns the kinds that own pods or workloads which may be the product's, in the namespaces that are wanted.
func podOwners(p *profile.Profile, all []input.Manifest, wanted func(namespace string) bool) []schema.GroupKind {
	var kinds []schema.GroupKind
	for _, m := range all {
		labelsPath := "spec.template.metadata.labels"
		if m.GVK.Kind == "Pod" {
			labelsPath = "metadata.labels"
		} else if !slices.Contains(workloadKinds, m.GVK.Kind) {
			continue
		}
		if !wanted(m.Namespace) || (len(p.Components) > 0 && p.Match(labelsAt(m, labelsPath)).Name == "") {
			continue
		}
		for _, owner := range Owners(m) {
			kind := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind()
			if !slices.Contains(kinds, kind) {
				kinds = append(kinds, kind)
			}
		}
	}
	return kinds
}

func labelsAt(m input.Manifest, path string) map[string]string {
	labels := map[string]string{}
	if node := m.Peek(path); node != nil {
		for pair := range slices.Chunk(node.Content, 2) {
			labels[pair[0].Value] = pair[len(pair)-1].Value
		}
	}
	return labels
}
