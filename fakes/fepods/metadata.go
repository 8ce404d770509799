package fepods

import (
	"cmp"
	"os"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/rolldrill/rolldrill/fakes/internal/fesim"
)

// A folder names a place for metadata. Processes that have the same one share its content.
type folder struct {
	// owner is the claim or, for any other volume, the pod. A new object of the same name is another.
	owner types.NamespacedName
	uid   types.UID
	// path leads from the root of the claim to the folder.
	path string
}

// storage holds what the FEs of a fleet have written.
type storage struct {
	// claims has the UID of the last claim under each name.
	claims  map[types.NamespacedName]types.UID
	volumes map[folder]*fesim.Volume
}

func newStorage() storage {
	return storage{claims: map[types.NamespacedName]types.UID{}, volumes: map[folder]*fesim.Volume{}}
}

// metadataOf returns the volume on which an FE keeps its metadata. It outlives the pod only on a claim.
func (s storage) metadataOf(entry entrypoint, conf map[string]string) *fesim.Volume {
	pod := entry.pod
	place := folder{owner: types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}, uid: pod.UID}
	claim, within := entry.claimUnder(entry.metaDir(conf))
	if claim != "" {
		place.owner.Name = claim
		place.uid = s.claims[place.owner]
		place.path = within
	}
	if s.volumes[place] == nil {
		s.volumes[place] = &fesim.Volume{Lasting: claim != ""}
	}
	return s.volumes[place]
}

// metaDir returns the folder that fe.conf names for the metadata.
func (e entrypoint) metaDir(conf map[string]string) string {
	home := path.Join(e.root(), fesim.FE)
	return os.Expand(cmp.Or(conf["meta_dir"], home+"/meta"), func(name string) string {
		if name == "STARROCKS_HOME" || name == "DORIS_HOME" {
			return home
		}
		return e.env(name)
	})
}

// claimUnder returns the claim that holds a folder of the container, and the folder's path within it.
// It returns "" if the innermost mount around the folder is of another kind, or if there is none.
func (e entrypoint) claimUnder(dir string) (claim, within string) {
	innermost := -1
	for _, mount := range e.container.VolumeMounts {
		rest, inside := cutFolder(dir, mount.MountPath)
		depth := len(path.Clean(mount.MountPath))
		if !inside || depth <= innermost {
			continue
		}
		innermost = depth
		claim, within = "", ""
		volume := e.volume(mount)
		if volume.PersistentVolumeClaim != nil {
			claim = volume.PersistentVolumeClaim.ClaimName
			within = path.Join(mount.SubPath, mount.SubPathExpr, rest)
		}
		// A claim that all pods share gives each a folder of its own by an expression.
		if claim != "" && mount.SubPathExpr != "" {
			within = path.Join(e.pod.Name, within)
		}
	}
	return claim, within
}

// volume returns the one that a mount names, or the zero value.
func (e entrypoint) volume(mount corev1.VolumeMount) corev1.Volume {
	i := slices.IndexFunc(e.pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })
	if i < 0 {
		return corev1.Volume{}
	}
	return e.pod.Spec.Volumes[i]
}

// cutFolder returns what follows a folder in a path, and whether the path lies in that folder.
func cutFolder(name, folder string) (rest string, inside bool) {
	return strings.CutPrefix(path.Clean(name)+"/", path.Clean(folder)+"/")
}
