package invariant

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/rolldrill/rolldrill/harness/internal/explain"
	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

func valuesSurvive(t *timeline.Timeline, spec trace.Invariant, f *findings) {
	if !t.Ended {
		return
	}
	for _, value := range spec.Values {
		target := cmp.Or(value.MovesTo, value.Field)
		before := fieldAt(t, value.Object, value.Field, t.Start)
		after := fieldAt(t, value.Object, target, t.Now())
		leftBehind := fieldAt(t, value.Object, value.Field, t.Now())
		switch {
		case before == "":
			f.doubt(fmt.Sprintf("%s had no %s when the judged steps began", value.Object, value.Field))
		case after != "" && isData(value.Field) != isData(target):
			f.doubt(fmt.Sprintf("%s: %s cannot be compared with %s, since only a digest of data is recorded", value.Object, value.Field, target))
		case after != before:
			message := fmt.Sprintf("%s: %s was %s, and %s is now %s", value.Object, value.Field, before, target, cmp.Or(after, "absent"))
			f.violate(result.Violation{Message: message})
		case leftBehind != "" && leftBehind != after:
			message := fmt.Sprintf("%s: %s is %s, but %s is %s", value.Object, target, after, value.Field, leftBehind)
			f.violate(result.Violation{Message: message})
		}
	}
}

// isData reports whether a field is one of the data of a ConfigMap or Secret.
func isData(field string) bool { return timeline.Within(field, "data") }

// fieldAt returns a field of the object that had a Kind/namespace/name at a moment. It returns "" if either is absent.
func fieldAt(t *timeline.Timeline, ref, field string, moment int) string {
	for _, o := range t.Objects.All {
		if o.Ref() == ref && o.ExistsAt(moment) {
			return explain.Text(asManifest(o.AsOf(moment).Object), field)
		}
	}
	return ""
}

// asManifest puts what is recorded of an object back into the shape of its manifest. Digests stand for its data.
func asManifest(o *trace.Object) json.RawMessage {
	manifest := struct {
		Metadata map[string]map[string]string `json:"metadata"`
		Spec     json.RawMessage              `json:"spec"`
		Status   json.RawMessage              `json:"status"`
		Data     map[string]string            `json:"data"`
	}{
		Metadata: map[string]map[string]string{"labels": o.Labels, "annotations": o.Annotations},
		Spec:     o.Spec,
		Status:   o.Status,
		Data:     map[string]string{},
	}
	for name, file := range o.Files {
		manifest.Data[name] = file.Digest
	}
	// The spec and status of a trace are valid JSON, and nothing else here can fail.
	raw, _ := json.Marshal(manifest)
	return raw
}
