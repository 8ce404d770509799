package trace

// Release is what was learnt of a release in loading it.
type Release struct {
	// Label is its name in reports, such as "v1.11.0" or "kube-starrocks 1.11.0".
	Label string `json:"label"`
	// Chart says that Helm installs it.
	Chart bool `json:"chart,omitempty"`
	// ForeignKinds are the custom kinds that its manifests use and do not define, such as Certificate.cert-manager.io.
	ForeignKinds []string `json:"foreignKinds,omitempty"`
}

// HelmHookAnnotation marks the objects that Helm makes only for the time of an installation or an upgrade.
const HelmHookAnnotation = "helm.sh/hook"
