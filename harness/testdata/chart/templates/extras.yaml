{{- if .Values.extras }}
{{- $earlier := lookup "v1" "ConfigMap" .Release.Namespace "facts" }}
apiVersion: v1
kind: ConfigMap
metadata: {name: facts}
data:
  firstVersion: {{ dig "data" "firstVersion" .Chart.Version $earlier | quote }}
  isUpgrade: {{ .Release.IsUpgrade | quote }}
  hasQueues: {{ .Capabilities.APIVersions.Has "example.com/v1/Queue" | quote }}
---
apiVersion: monitoring.example.com/v1
kind: Monitor
metadata: {name: operator}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: console}
spec:
  selector: {matchLabels: {app: console}}
  template:
    metadata: {labels: {app: console}}
    spec: {containers: [{name: console, image: "console:{{ .Chart.Version }}"}]}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations: {helm.sh/hook: pre-upgrade, helm.sh/hook-delete-policy: hook-succeeded}
spec:
  template:
    spec: {restartPolicy: Never, containers: [{name: migrate, image: migrate:1}]}
---
apiVersion: v1
kind: Pod
metadata:
  name: check
  annotations: {helm.sh/hook: "post-install,post-upgrade"}
spec: {restartPolicy: Never, containers: [{name: check, image: check:1}]}
{{- if eq .Chart.Version "1.0.0" }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: dropped}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: dropped}
spec:
  selector: {matchLabels: {app: dropped}}
  template:
    metadata: {labels: {app: dropped}}
    spec: {containers: [{name: dropped, image: "dropped:1"}]}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: kept, annotations: {helm.sh/resource-policy: keep}}
{{- end }}
{{- end }}
