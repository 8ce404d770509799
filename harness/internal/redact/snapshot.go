package redact

import "maps"

// Snapshot returns a function that has another Redactor, which nothing uses yet, mask all as this one does now.
// That one keeps the secrets that it knows besides.
func (r *Redactor) Snapshot() (restore func(*Redactor)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	masks, written, documents := maps.Clone(r.masks), maps.Clone(r.written), maps.Clone(r.documents)
	key := r.key
	return func(other *Redactor) {
		other.key = key
		for secret, mask := range masks {
			other.masks[secret] = mask
			if other.masksInside(secret) {
				other.inside.add(secret, mask)
			}
		}
		maps.Copy(other.written, written)
		maps.Copy(other.documents, documents)
	}
}
