package proxy

import (
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/rolldrill/rolldrill/harness/internal/explain"
	"github.com/rolldrill/rolldrill/harness/internal/recorder"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// serverFilled matches the fields of a StatefulSet that the server fills in, so that a request need not have them.
var serverFilled = regexp.MustCompile(`^spec\.(podManagementPolicy|revisionHistoryLimit|volumeClaimTemplates\[\d+\]\.(apiVersion|kind|status\b.*|spec\.volumeMode))$`)

// invalidFields returns the fields for which the server refused a write as invalid.
func invalidFields(x *exchange, journal *recorder.Journal) []trace.InvalidField {
	if x.response.StatusCode != http.StatusUnprocessableEntity {
		return nil
	}
	var fields []trace.InvalidField
	for _, cause := range x.details().Causes {
		found := []trace.InvalidField{{Path: cause.Field}}
		// Of a StatefulSet the server says only which fields may change, and not which one did.
		if cause.Field == "spec" && x.info.Resource == "statefulsets" {
			changed := changedFields(x, journal)
			changed = slices.DeleteFunc(changed, func(field trace.InvalidField) bool {
				return strings.Contains(cause.Message, "'"+explain.Names(field.Path)[1]+"'")
			})
			if len(changed) > 0 {
				found = changed
			}
		}
		for _, field := range found {
			if field.Path != "" && field.Path != "<nil>" && !slices.Contains(fields, field) {
				fields = append(fields, field)
			}
		}
	}
	return fields
}

// changedFields compares a request with the StatefulSet that it is about. Each path has a field below "spec".
func changedFields(x *exchange, journal *recorder.Journal) []trace.InvalidField {
	namespace := journal.Recorded(x.info.Namespace)
	live := journal.Live(func(o *trace.Object) bool {
		return o.Kind == "StatefulSet" && o.Namespace == namespace && o.Name == x.info.Name
	})
	if len(live) == 0 {
		return nil
	}
	if strings.Contains(x.request.Header.Get("Content-Type"), "json-patch") {
		return patchedFields(x.body)
	}
	requested := requestedSpec(x)
	if requested == nil {
		return nil
	}
	// A merge patch leaves alone the fields that it does not name.
	isMerge := strings.Contains(x.request.Header.Get("Content-Type"), "merge-patch")
	var fields []trace.InvalidField
	for _, change := range explain.Diff(live[0].Spec, journal.Secrets.Field("spec", requested)) {
		path := "spec." + change.Path
		leftOut := change.Kind == explain.Removed && (serverFilled.MatchString(path) || (isMerge && !replaces(requested, change.Path)))
		isDirective := strings.Contains(path, "$")
		if change.Path != "" && change.Kind != explain.Empty && !leftOut && !isDirective && !isUnsetName(change) {
			fields = append(fields, trace.InvalidField{Path: path, Old: change.Old, New: change.New})
		}
	}
	return fields
}

// isUnsetName reports whether a change is only a client's way to write that it has no value.
func isUnsetName(change explain.Change) bool {
	return change.Kind == explain.Added && change.New == `""`
}

// replaces reports whether a merge patch removes a field: it sets it to null, or replaces the list in which it lies.
func replaces(patch json.RawMessage, path string) bool {
	list, _, inList := strings.Cut(path, "[")
	return explain.Field(patch, path) != nil || (inList && strings.HasPrefix(string(explain.Field(patch, list)), "["))
}

// requestedSpec returns the spec in a request as JSON, or nil if it cannot be read.
func requestedSpec(x *exchange) json.RawMessage {
	d, err := parse(x.request.Header, x.body)
	if err != nil {
		return nil
	}
	if !d.isProtobuf {
		return explain.Field(d.content, "spec")
	}
	var set appsv1.StatefulSet
	if err := d.into(&set); err != nil {
		return nil
	}
	// A type of the API always marshals.
	spec, _ := json.Marshal(set.Spec)
	return spec
}

// patchedFields returns the fields of a spec that a JSON patch writes.
func patchedFields(patch []byte) []trace.InvalidField {
	var operations []struct{ Op, Path string }
	// The server has read the patch, or it would not have validated the outcome.
	_ = json.Unmarshal(patch, &operations)
	var fields []trace.InvalidField
	for _, operation := range operations {
		below, inSpec := strings.CutPrefix(operation.Path, "/spec/")
		if inSpec && strings.Trim(below, "/.[]") != "" && operation.Op != "test" {
			fields = append(fields, trace.InvalidField{Path: "spec." + strings.ReplaceAll(below, "/", ".")})
		}
	}
	return fields
}
