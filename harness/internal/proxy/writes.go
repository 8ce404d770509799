package proxy

import (
	"cmp"
	"net/http"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/rolldrill/rolldrill/harness/internal/recorder"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// An exchange is a request and its answer.
type exchange struct {
	request *http.Request
	info    *request.RequestInfo
	body    []byte
	options metav1.DeleteOptions
	// revBefore is the highest revision that was known before the request.
	revBefore int64
	// pod is the one that an eviction or a binding is about, as it was last recorded before the request, or nil.
	pod *trace.Object
	// apply and scrubbed are as in trace.Write.
	apply, scrubbed bool

	response *http.Response
	reply
}

func (x *exchange) succeeded() bool { return x.response.StatusCode < http.StatusMultipleChoices }

// subjects returns the objects that the reply shows or, if it shows none, a blank one.
func (x *exchange) subjects() []metav1.PartialObjectMetadata {
	if len(x.objects) == 0 {
		return make([]metav1.PartialObjectMetadata, 1)
	}
	return x.objects
}

// describe says what the request did to one of its subjects. It leaves the sender to the caller.
func (x *exchange) describe(object *metav1.PartialObjectMetadata) *trace.Write {
	info := x.info
	w := &trace.Write{
		Verb: info.Verb, Resource: info.Resource, Subresource: info.Subresource,
		Namespace: cmp.Or(info.Namespace, object.Namespace), Name: cmp.Or(info.Name, object.Name, x.details().Name),
		UID: string(cmp.Or(object.UID, x.details().UID)), Owner: string(recorder.Owner(object).UID),
		Code: x.response.StatusCode, Apply: x.apply, Scrubbed: x.scrubbed,
	}
	if len(object.OwnerReferences) > 1 && metav1.GetControllerOfNoCopy(object) == nil {
		for _, owner := range object.OwnerReferences {
			w.Sharers = append(w.Sharers, string(owner.UID))
		}
	}
	if x.status != nil {
		w.Message = x.status.Message
	}
	if x.pod != nil {
		w.UID, w.Owner = x.pod.UID, x.pod.Owner
	}
	if x.succeeded() {
		x.describeEffect(object, w)
	}
	return w
}

func (x *exchange) describeEffect(object *metav1.PartialObjectMetadata, w *trace.Write) {
	if w.Verb == "deletecollection" {
		// The reply shows each object as it was before, so its revision is another writer's.
		matchedNothing := x.status == nil && len(x.objects) == 0
		w.Unchanged = matchedNothing || (x.lingers(object) && !x.shortensGrace(object))
		return
	}
	// A write that changes nothing echoes the revision that the object already had.
	if made := recorder.Revision(object.ResourceVersion); made > x.revBefore {
		w.Made = made
	}
	switch w.Verb {
	case "delete":
		w.Unchanged = w.Made == 0 && x.lingers(object)
	case "update", "patch":
		// The server removes the object in place of storing it, and echoes its last revision.
		if object.DeletionTimestamp != nil && !x.lingers(object) {
			w.Made, w.Finalized = 0, true
		}
	}
}

// lingers reports whether an object is terminating, and something still keeps it from going.
func (x *exchange) lingers(object *metav1.PartialObjectMetadata) bool {
	// A namespace has further finalizers in its spec.
	held := len(object.Finalizers) > 0 || gracePeriod(object) > 0 || x.info.Resource == "namespaces"
	return object.DeletionTimestamp != nil && held
}

func (x *exchange) shortensGrace(object *metav1.PartialObjectMetadata) bool {
	asked := x.options.GracePeriodSeconds
	return asked != nil && *asked < gracePeriod(object)
}

func gracePeriod(object *metav1.PartialObjectMetadata) int64 {
	if object.DeletionGracePeriodSeconds == nil {
		return 0
	}
	return *object.DeletionGracePeriodSeconds
}

// hidesPod reports whether a request changes a pod and is answered with a bare status.
func hidesPod(info *request.RequestInfo) bool {
	return info.Resource == "pods" && slices.Contains([]string{"eviction", "binding"}, info.Subresource)
}

func isRead(info *request.RequestInfo) bool {
	return slices.Contains([]string{"get", "list", "watch"}, info.Verb)
}
