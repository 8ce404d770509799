apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: caches.example.com
spec:
  group: example.com
  names: {kind: Cache, plural: caches}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                shards: {type: integer}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: cache-operator, namespace: cache-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: cache-operator
rules:
  - {apiGroups: [example.com], resources: [caches], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [services], verbs: [create, patch]}
  - {apiGroups: [apps], resources: [statefulsets], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: cache-operator
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cache-operator}
subjects:
  - {kind: ServiceAccount, name: cache-operator, namespace: cache-system}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: cache-operator, namespace: cache-system}
spec:
  selector:
    matchLabels: {app: cache-operator}
  template:
    metadata:
      labels: {app: cache-operator}
    spec:
      serviceAccountName: cache-operator
      containers:
        - {name: manager, image: example.com/cache-operator}
