package redact

import "maps"

// Snapshot returns a function that has another Redactor, which nothing uses yet, mask all as this one does now.
// That one keeps the secrets that it knows besides.
func (r *Redactor) Snapshot() (restore func(*Redactor)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	masks, written, documents := maps.Clone(r.secrets.masks), maps.Clone(r.written), maps.Clone(r.documents)
	key, labels := r.key, r.labels.UnsortedList()
	return func(other *Redactor) {
		other.key = key
		for secret, m := range masks {
			delete(other.secrets.masks, secret)
			other.secrets.add(secret, m)
		}
		other.labels.Insert(labels...)
		maps.Copy(other.written, written)
		maps.Copy(other.documents, documents)
	}
}
