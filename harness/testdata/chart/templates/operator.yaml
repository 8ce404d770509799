apiVersion: v1
kind: ServiceAccount
metadata: {name: queue-operator}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: queue-operator}
rules:
  - apiGroups: ["", apps, batch, example.com]
    resources: [queues, pods, services, configmaps, statefulsets, jobs]
    verbs: [get, list, watch, create, update, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: queue-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: queue-operator}
subjects: [{kind: ServiceAccount, name: queue-operator, namespace: {{ .Release.Namespace }}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: queue-operator}
spec:
  selector: {matchLabels: {app: {{ .Values.selector }}}}
  template:
    metadata: {labels: {app: {{ .Values.selector }}}}
    spec:
      serviceAccountName: queue-operator
      containers:
        - name: operator
          image: queue-operator:{{ .Chart.Version }}
          # Only a cluster can tell which release this is, so the operator must run as Helm rendered it there.
          env: [{name: QUEUE_RELEASE, value: {{ ternary "v2" "v1" (and .Release.IsUpgrade (eq .Chart.Version "2.0.0")) }}}]
