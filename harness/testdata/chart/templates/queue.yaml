apiVersion: example.com/v1
kind: Queue
metadata: {name: orders, annotations: {{ toJson .Values.notes }}}
spec:
  brokers: {{ .Values.brokers }}
  habit: {{ .Values.habit }}
  image: {{ if eq .Chart.Version "2.0.0" }}{{ .Values.imageOfV2 }}{{ end }}
