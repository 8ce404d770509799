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
		read := func(field string, moment int) string {
			for _, o := range t.Objects.All {
				if o.Ref() == value.Object && o.Created() <= moment && moment < o.Deleted {
					return explain.Text(document(o.AsOf(moment).Object), field)
				}
			}
			return ""
		}
		target := cmp.Or(value.MovesTo, value.Field)
		was, is, left := read(value.Field, t.Start), read(target, t.Now()), read(value.Field, t.Now())
		switch {
		case was == "":
			f.doubt(fmt.Sprintf("%s had no %s when the judged steps began", value.Object, value.Field))
		case is != was:
			f.violate(result.Violation{Message: fmt.Sprintf("%s: %s was %s, and %s is now %s", value.Object, value.Field, was, target, cmp.Or(is, "absent"))})
		case left != "" && left != is:
			f.violate(result.Violation{Message: fmt.Sprintf("%s: %s is %s, but %s is %s", value.Object, target, is, value.Field, left)})
		}
	}
}

// document puts back together what is recorded of an object. Of data, that is the digests.
func document(o *trace.Object) json.RawMessage {
	var d struct {
		Metadata map[string]map[string]string `json:"metadata"`
		Spec     json.RawMessage              `json:"spec"`
		Status   json.RawMessage              `json:"status"`
		Data     map[string]string            `json:"data"`
	}
	d.Metadata, d.Spec, d.Status = map[string]map[string]string{"labels": o.Labels, "annotations": o.Annotations}, o.Spec, o.Status
	d.Data = map[string]string{}
	for name, file := range o.Files {
		d.Data[name] = file.Digest
	}
	raw, _ := json.Marshal(d)
	return raw
}
