package trace

import "strings"

// The writers that are not operator releases.
const (
	ByScenario    = "the scenario"
	ByControllers = "kube-controller-manager"
	// ByInstaller installs and prunes releases. Only its deletions, and its refused CRDs, are recorded.
	ByInstaller = "the installer"
)

// Write is a request to change an object. Of the controllers' writes, only refused ones are seen.
// A deletecollection is one write for each object that it matched, or one with no name if there was none.
// A dry run is no write.
type Write struct {
	// By is the role and release of a program or a chart, such as "operator v1.11.0", or one of the constants above. RoleOf reads it.
	By          string `json:"by"`
	Verb        string `json:"verb"`
	Resource    string `json:"resource"`
	Subresource string `json:"subresource,omitempty"`
	Namespace   string `json:"namespace,omitempty"`
	Name        string `json:"name,omitempty"`
	UID         string `json:"uid,omitempty"`
	// Owner is the UID of the written object's owner, if the answer showed one.
	Owner string `json:"owner,omitempty"`
	// Sharers are the UIDs of all its owners, if it has several and no controller.
	Sharers []string `json:"sharers,omitempty"`
	// Code is the HTTP status, and Message the server's reason for a refusal.
	Code    int    `json:"code"`
	Message string `json:"message,omitempty"`
	// Invalid are the fields for which the server refused the write, as far as they are known.
	Invalid []InvalidField `json:"invalid,omitempty"`
	// Made is the revision that the write produced. It is 0 if the write changed nothing, or if the answer does not
	// show it, as for an eviction and many deletions. Changed tells the two apart.
	Made int64 `json:"made,omitempty"`
	// Unchanged says that a deletion had no effect: its object was already terminating, or it matched none.
	Unchanged bool `json:"unchanged,omitempty"`
	// Finalized says that an update or a patch took the last finalizer off a terminating object, and so removed it.
	Finalized bool `json:"finalized,omitempty"`
	// Apply says that the patch was a server-side apply that stated a pod's containers. One of only a label or a size is not marked.
	Apply bool `json:"apply,omitempty"`
	// Scrubbed says that the scenario wrote an object in which import has replaced a secret.
	Scrubbed bool `json:"scrubbed,omitempty"`
	// Injected says that a fault answered, and not the server.
	Injected bool `json:"injected,omitempty"`
}

// InvalidField is a field of a refused write. Old and New are set only if the request was compared with the object.
type InvalidField struct {
	Path string `json:"path"`
	Old  string `json:"old,omitempty"`
	New  string `json:"new,omitempty"`
}

// Changed reports whether the write took effect.
func (w *Write) Changed() bool {
	if w.Code >= 300 || w.Unchanged {
		return false
	}
	binds := w.Subresource == "binding" || (w.Resource == "bindings" && w.Verb == "create")
	return w.Made != 0 || w.Finalized || binds || w.Subresource == "eviction" || strings.HasPrefix(w.Verb, "delete")
}
