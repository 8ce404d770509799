apiVersion: monitoring.coreos.com/v1
kind: Alertmanager
metadata: {name: a}
spec:
  replicas: 3
  version: v0.33.1
  containers: [{name: config-reloader, image: "prometheus-config-reloader:v0.93.1"}]
  initContainers: [{name: init-config-reloader, image: "prometheus-config-reloader:v0.93.1"}]
