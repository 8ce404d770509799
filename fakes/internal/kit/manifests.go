package kit

import (
	"fmt"
	"strings"
)

// Account returns the RBAC and Deployment of a stand-in that may do anything to these resources, in a namespace of its name.
func Account(name, groups, resources string) string {
	return fmt.Sprintf(`
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: %[1]s-standin}
rules:
  - {apiGroups: [%[2]s], resources: [%[3]s], verbs: [get, list, watch, create, update, patch, delete]}
  - {apiGroups: ["", coordination.k8s.io], resources: [events, leases], verbs: [get, create, update, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: %[1]s-standin}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %[1]s-standin}
subjects: [{kind: ServiceAccount, name: standin, namespace: %[1]s}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s-standin, namespace: %[1]s}
spec: {template: {spec: {serviceAccountName: standin, containers: [{name: operator}]}}}
`, name, groups, resources)
}

// Free is the schema of a field that may hold anything.
const Free = "{x-kubernetes-preserve-unknown-fields: true}"

// CRD returns the definition of a kind whose spec has this schema.
func CRD(apiVersion, kind, spec string) string {
	group, version, _ := strings.Cut(apiVersion, "/")
	return fmt.Sprintf(`
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[1]ss.%[2]s}
spec:
  group: %[2]s
  names: {kind: %[3]s, plural: %[1]ss}
  scope: Namespaced
  versions:
    - name: %[4]s
      served: true
      storage: true
      subresources: {status: {}}
      schema: {openAPIV3Schema: {type: object, properties: {spec: %[5]s, status: %[6]s, deps: %[6]s}}}
`, strings.ToLower(kind), group, kind, version, spec, Free)
}

// Fields returns the schema of an object that has only these fields. One with no ": SCHEMA" may hold anything.
func Fields(fields ...string) string {
	for i, field := range fields {
		if !strings.Contains(field, ":") {
			fields[i] += ": " + Free
		}
	}
	return "{type: object, properties: {" + strings.Join(fields, ", ") + "}}"
}
