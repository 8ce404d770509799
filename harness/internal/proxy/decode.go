package proxy

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	cbor "k8s.io/apimachinery/pkg/runtime/serializer/cbor/direct"
	"k8s.io/apiserver/pkg/endpoints/request"
	"sigs.k8s.io/yaml"
)

// protobufPrefix starts each object that Kubernetes encodes in protobuf.
const protobufPrefix = "k8s\x00"

// A document is the body of a request or of a reply, in JSON or protobuf.
type document struct {
	metav1.TypeMeta
	content    []byte
	isProtobuf bool
}

// A message is a Kubernetes type that can be read from either form of a document.
type message interface{ Unmarshal([]byte) error }

// parse reads a body in any of the API server's encodings. It turns YAML and CBOR into JSON.
func parse(header http.Header, body []byte) (document, error) {
	if wrapped, ok := bytes.CutPrefix(body, []byte(protobufPrefix)); ok {
		var envelope runtime.Unknown
		err := envelope.Unmarshal(wrapped)
		return document{metav1.TypeMeta{APIVersion: envelope.APIVersion, Kind: envelope.Kind}, envelope.Raw, true}, err
	}
	content, err := toJSON(header.Get("Content-Type"), body)
	if err != nil {
		return document{}, err
	}
	d := document{content: content}
	err = json.Unmarshal(content, &d.TypeMeta)
	return d, err
}

func toJSON(contentType string, body []byte) ([]byte, error) {
	switch {
	case strings.Contains(contentType, "cbor"):
		var fields map[string]any
		if err := cbor.Unmarshal(body, &fields); err != nil {
			return nil, err
		}
		return json.Marshal(fields)
	case strings.Contains(contentType, "yaml") && !json.Valid(body):
		return yaml.YAMLToJSON(body)
	}
	return body, nil
}

// into ignores the fields that the target lacks. In protobuf, every object and every list has its metadata and
// its items under the same field numbers, so any kind can be read as partial metadata without a scheme.
func (d document) into(target message) error {
	if d.isProtobuf {
		return target.Unmarshal(d.content)
	}
	return json.Unmarshal(d.content, target)
}

// A reply is what the API server answered: a status, or else any number of objects.
type reply struct {
	status  *metav1.Status
	objects []metav1.PartialObjectMetadata
}

// readReply reads a status, an object, the list that answers a deletecollection, or a table of either.
func readReply(info *request.RequestInfo, header http.Header, body []byte) (reply, error) {
	d, err := parse(header, body)
	if err != nil {
		return reply{}, err
	}
	group := d.GroupVersionKind().Group
	switch {
	case d.Kind == "Status" && (group == "" || group == metav1.GroupName):
		status := &metav1.Status{}
		return reply{status: status}, d.into(status)
	case d.Kind == "Table" && group == metav1.GroupName:
		return readTable(d)
	case info.Verb == "deletecollection":
		var list metav1.PartialObjectMetadataList
		err = d.into(&list)
		return reply{objects: list.Items}, err
	}
	objects := make([]metav1.PartialObjectMetadata, 1)
	return reply{objects: objects}, d.into(&objects[0])
}

func readTable(d document) (reply, error) {
	var table struct {
		Rows []struct{ Object *metav1.PartialObjectMetadata }
	}
	if err := json.Unmarshal(d.content, &table); err != nil {
		return reply{}, err
	}
	var r reply
	for _, row := range table.Rows {
		if row.Object == nil {
			return reply{}, errors.New("a row of the table shows no object")
		}
		r.objects = append(r.objects, *row.Object)
	}
	return r, nil
}

// details returns those of a status, or the zero value.
func (r reply) details() metav1.StatusDetails {
	if r.status == nil || r.status.Details == nil {
		return metav1.StatusDetails{}
	}
	return *r.status.Details
}

// readOptions returns the options that the API server applies to a request. Of a write that removes
// nothing, only DryRun is set. Options that cannot be read are left empty, as the server refuses them anyway.
func readOptions(req *http.Request, info *request.RequestInfo, body []byte) metav1.DeleteOptions {
	var options metav1.DeleteOptions
	query := req.URL.Query()
	switch {
	case req.Method == http.MethodDelete && len(body) > 0:
		// The server then ignores the options in the query.
		d, _ := parse(req.Header, body)
		_ = d.into(&options)
	case req.Method == http.MethodDelete:
		_ = metav1.Convert_url_Values_To_v1_DeleteOptions(&query, &options, nil)
	case info.Subresource == "eviction":
		eviction := policyv1.Eviction{DeleteOptions: &options}
		d, _ := parse(req.Header, body)
		_ = d.into(&eviction)
		options.DryRun = append(options.DryRun, query["dryRun"]...)
	default:
		options.DryRun = query["dryRun"]
	}
	return options
}

// readSecret returns as much of a Secret, or of a patch of one, as can be read.
func readSecret(header http.Header, body []byte) *corev1.Secret {
	secret := &corev1.Secret{}
	d, _ := parse(header, body)
	_ = d.into(secret)
	return secret
}
