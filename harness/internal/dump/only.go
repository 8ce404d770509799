package dump

import "slices"

// Only returns a dump with some of the objects, and with other unready pods. keep has an entry for each of Objects.
// The Secrets that it leaves out are still scrubbed wherever else their values stand.
func (d *Dump) Only(keep []bool, unready []string) *Dump {
	part := *d
	part.Objects, part.Unready, part.unusedSecrets = nil, unready, slices.Clone(d.unusedSecrets)
	for i, m := range d.Objects {
		if keep[i] {
			part.Objects = append(part.Objects, m)
		} else if m.GVK.Kind == "Secret" {
			part.unusedSecrets = append(part.unusedSecrets, m)
		}
	}
	return &part
}
