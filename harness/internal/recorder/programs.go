package recorder

import (
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/rolldrill/rolldrill/harness/trace"
)

// Programs keeps the workloads and pods of operators and companions out of a journal altogether. It goes by
// names, since an operator may copy its own labels to what it creates. The zero value is ready for concurrent use.
type Programs struct {
	mu     sync.Mutex
	hidden map[objectName]bool
	writes atomic.Int64
}

// HelmRecordPrefix begins the names of the Secrets in which Helm keeps its releases. They are kept out too.
const HelmRecordPrefix = "sh.helm.release.v1."

type objectName struct{ resource, namespace, name string }

// Hide keeps out an object of a resource such as "deployments". Call it before the object is created.
// The ReplicaSets and pods of a workload are kept out with it, but writes to them only once they are named too.
func (p *Programs) Hide(resource, namespace, name string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.hidden == nil {
		p.hidden = map[objectName]bool{}
	}
	p.hidden[objectName{resource, namespace, name}] = true
}

func (p *Programs) has(resource, namespace, name string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.hidden[objectName{resource, namespace, name}]
}

// hidesObject reports whether an object is a hidden workload, or one of its ReplicaSets or pods.
func (p *Programs) hidesObject(resource schema.GroupResource, object metav1.Object) bool {
	namespace := object.GetNamespace()
	owner := metav1.GetControllerOfNoCopy(object)
	if owner == nil || owner.APIVersion != appsv1.SchemeGroupVersion.String() {
		owner = &metav1.OwnerReference{}
	}
	switch resource.String() {
	case "secrets":
		return strings.HasPrefix(object.GetName(), HelmRecordPrefix)
	case "deployments.apps", "statefulsets.apps":
		return p.has(resource.Resource, namespace, object.GetName())
	case "replicasets.apps":
		return owner.Kind == "Deployment" && p.has("deployments", namespace, owner.Name)
	case "pods":
		if owner.Kind == "StatefulSet" {
			return p.has("statefulsets", namespace, owner.Name)
		}
		deployment := strings.TrimSuffix(owner.Name, "-"+object.GetLabels()[appsv1.DefaultDeploymentUniqueLabelKey])
		return owner.Kind == "ReplicaSet" && p.has("deployments", namespace, deployment)
	}
	return false
}

// hidesWrite reports whether a write is to a hidden object, and then counts it. One that fails Helm's upgrade is not hidden.
func (p *Programs) hidesWrite(w *trace.Write) bool {
	failsHelm := trace.RoleOf(w.By) == trace.RoleChart && w.Code >= http.StatusBadRequest
	hidden := p.has(w.Resource, w.Namespace, w.Name) && !failsHelm
	if hidden {
		p.writes.Add(1)
	}
	return hidden
}

// Writes counts the writes that have been kept out.
func (p *Programs) Writes() int64 { return p.writes.Load() }
