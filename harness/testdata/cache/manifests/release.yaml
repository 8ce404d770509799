apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: caches.example.com}
spec:
  group: example.com
  names: {kind: Cache, plural: caches}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {shards: {type: integer}}}}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: cache-operator}
rules:
  - apiGroups: ["", apps, example.com]
    resources: [caches, pods, pods/status, services, deployments]
    verbs: [get, list, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: cache-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cache-operator}
subjects: [{kind: ServiceAccount, name: cache-operator, namespace: cache-system}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {gate: example.com/warm}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: cache-operator, namespace: cache-system}
spec:
  template:
    spec:
      serviceAccountName: cache-operator
      volumes: [{name: settings, configMap: {name: settings}}]
      containers:
        - name: kube-rbac-proxy
        - name: manager
          command: [/manager, "$(NAMESPACE)"]
          env: [{name: NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}]
          volumeMounts: [{name: settings, mountPath: /etc/cache}]
