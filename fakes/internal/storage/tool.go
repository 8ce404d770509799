package storage

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/config"

	"github.com/rolldrill/rolldrill/fakes/internal/kit"
)

// migratedMark is the annotation by which migrate rewrites an object, and knows that it has.
const migratedMark = group + "/migrated"

type tool struct {
	kit.Operator
	// objects are the clusters, and then the pools.
	objects []kit.Head
	// wrote says that the run has changed something.
	wrote bool
}

// Tool runs preflight, which only reads; upgrade, which comes before the new chart; or migrate, which comes after it.
// Each stage looks at what is left to do, so it may be killed and run again.
func Tool(ctx context.Context, o kit.Operator, args []string) error {
	t := &tool{Operator: o}
	commands := map[string][]func(context.Context) error{
		"preflight": {t.preflight},
		"upgrade":   {t.keepDataPlane, t.addVersion},
		"migrate":   {t.switchStorage, t.rewrite, t.moveDependents, t.dropVersion},
	}
	stages, known := commands[strings.Join(args, " ")]
	if !known {
		return errors.New("want preflight, upgrade or migrate")
	}
	if err := apiextensionsv1.AddToScheme(o.Scheme()); err != nil {
		return err
	}
	namespace := ""
	if t.Has(oneNamespace) {
		namespace = "storage"
	}
	for _, kind := range []string{clusterKind, poolKind} {
		found, err := kit.List[kit.Head](ctx, o, oldAPI, kind, client.InNamespace(namespace))
		if err != nil {
			return err
		}
		t.objects = append(t.objects, found...)
	}
	resuming := slices.ContainsFunc(t.objects, func(h kit.Head) bool { return h.Annotations[migratedMark] != "" })
	for _, stage := range stages {
		if err := stage(ctx); err != nil {
			return err
		}
		if t.Has(resumesPartly) && resuming && t.wrote {
			return nil
		}
	}
	return nil
}

func (t *tool) merge(ctx context.Context, object client.Object, patch string) error {
	t.wrote = true
	return t.Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte(patch)))
}

func (t *tool) preflight(ctx context.Context) error {
	for _, h := range t.objects {
		oldValue, newValue := h.Annotations[oldKey], h.Annotations[newKey]
		if oldValue != "" && newValue != "" && oldValue != newValue {
			return fmt.Errorf("%s has both %s and %s, with different values", h.Name, oldKey, newKey)
		}
		if t.Has(preflightWrites) && h.Kind == clusterKind {
			if err := kit.SetStatus(ctx, t.Client, h.Object(), map[string]string{"preflight": "passed"}); err != nil {
				return err
			}
		}
	}
	fmt.Println(len(t.objects), "objects can be migrated")
	return nil
}

// keepDataPlane marks the DaemonSet, so that Helm keeps it although the new chart lacks it.
func (t *tool) keepDataPlane(ctx context.Context) error {
	set := &appsv1.DaemonSet{}
	if err := t.Get(ctx, client.ObjectKey{Namespace: "storage", Name: "csi-node"}, set); err != nil {
		return client.IgnoreNotFound(err)
	}
	if set.Annotations["helm.sh/resource-policy"] != "" || t.Has(forgetsKeep) {
		return nil
	}
	return t.merge(ctx, set, `{"metadata":{"annotations":{"helm.sh/resource-policy":"keep"}}}`)
}

// crdPart says which part of a CRD a patch is for.
type crdPart int

const (
	crdSpec crdPart = iota
	crdStatus
)

// patchCRDs lets change edit each CRD, and patches those for which it returns true.
func (t *tool) patchCRDs(ctx context.Context, part crdPart, change func(*apiextensionsv1.CustomResourceDefinition) bool) error {
	for _, kind := range []string{clusterKind, poolKind} {
		crd := &apiextensionsv1.CustomResourceDefinition{}
		err := t.Get(ctx, client.ObjectKey{Name: strings.ToLower(kind) + "s." + group}, crd)
		if err != nil {
			return err
		}
		patch := client.MergeFrom(crd.DeepCopy())
		changed := change(crd)
		if !changed {
			continue
		}
		t.wrote = true
		if part == crdStatus {
			err = t.Status().Patch(ctx, crd, patch)
		} else {
			err = t.Patch(ctx, crd, patch)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *tool) addVersion(ctx context.Context) error {
	return t.patchCRDs(ctx, crdSpec, func(crd *apiextensionsv1.CustomResourceDefinition) bool {
		skipped := t.Has(halfApplied) && crd.Spec.Names.Kind == poolKind
		if len(crd.Spec.Versions) > 1 || skipped {
			return false
		}
		added := crd.Spec.Versions[0]
		added.Name = "v1alpha2"
		added.Storage = false
		crd.Spec.Versions = append(crd.Spec.Versions, added)
		return true
	})
}

func (t *tool) switchStorage(ctx context.Context) error {
	err := t.patchCRDs(ctx, crdSpec, func(crd *apiextensionsv1.CustomResourceDefinition) bool {
		if len(crd.Spec.Versions) < 2 || crd.Spec.Versions[1].Storage {
			return false
		}
		crd.Spec.Versions[0].Storage, crd.Spec.Versions[1].Storage = false, true
		if t.Has(overwritesCA) {
			crd.Spec.Conversion.Webhook.ClientConfig.CABundle = nil
		}
		return true
	})
	if err != nil {
		return err
	}
	// The API server starts to use a changed CRD a moment after it has stored it.
	return wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		return storedAsNew()
	})
}

// storedAsNew reports whether discovery gives the new version's hash as the storage version of every resource.
func storedAsNew() (bool, error) {
	server, err := discovery.NewDiscoveryClientForConfig(config.GetConfigOrDie())
	if err != nil {
		return false, err
	}
	list, err := server.ServerResourcesForGroupVersion(newAPI)
	if err != nil {
		return false, err
	}
	for _, r := range list.APIResources {
		hash := sha256.Sum256([]byte(newAPI + "/" + r.Kind))
		if r.StorageVersionHash != "" && r.StorageVersionHash != base64.StdEncoding.EncodeToString(hash[:8]) {
			return false, nil
		}
	}
	return true, nil
}

// rewrite stores each object in the new version, and renames its annotation in the same write.
func (t *tool) rewrite(ctx context.Context) error {
	for _, h := range t.objects {
		if h.Annotations[migratedMark] != "" || (t.Has(skipsRewrite) && h.Kind == poolKind) {
			continue
		}
		renamed := ""
		if value := h.Annotations[oldKey]; value != "" && !t.Has(forgetsKey) {
			renamed = fmt.Sprintf(`,%q:null,%q:%q`, oldKey, newKey, value)
		}
		if err := t.merge(ctx, h.Object(), fmt.Sprintf(`{"metadata":{"annotations":{%q:"true"%s}}}`, migratedMark, renamed)); err != nil {
			return err
		}
	}
	return nil
}

// moveDependents hands each StatefulSet from its StorageNodeSet to its cluster, and deletes the StorageNodeSet.
func (t *tool) moveDependents(ctx context.Context) error {
	for _, h := range t.objects {
		if h.Kind != clusterKind {
			continue
		}
		nodeSet := kit.New(oldAPI, nodeSetKind)
		err := t.Get(ctx, client.ObjectKeyFromObject(h.Object()), nodeSet)
		if apierrors.IsNotFound(err) {
			continue
		}
		if err != nil {
			return err
		}
		set := &appsv1.StatefulSet{}
		if err := t.Get(ctx, client.ObjectKey{Namespace: h.Namespace, Name: h.Name + "-node"}, set); err != nil {
			return err
		}
		// The owner reference must name the version that stays.
		h.APIVersion = newAPI
		if !metav1.IsControlledBy(set, &h) && !t.Has(retiresEarly) {
			patch := client.MergeFrom(set.DeepCopy())
			set.OwnerReferences = h.Child("", nil).OwnerReferences
			if err := t.Patch(ctx, set, patch); err != nil {
				return err
			}
		}
		t.wrote = true
		if err := t.Delete(ctx, nodeSet); err != nil {
			return err
		}
	}
	return nil
}

func (t *tool) dropVersion(ctx context.Context) error {
	return t.patchCRDs(ctx, crdStatus, func(crd *apiextensionsv1.CustomResourceDefinition) bool {
		before := len(crd.Status.StoredVersions)
		crd.Status.StoredVersions = slices.DeleteFunc(crd.Status.StoredVersions, func(v string) bool { return v == "v1alpha1" })
		return len(crd.Status.StoredVersions) < before
	})
}
