apiVersion: monitoring.coreos.com/v1
kind: Alertmanager
metadata: {name: a}
spec:
  replicas: 3
---
apiVersion: monitoring.coreos.com/v1
kind: Alertmanager
metadata: {name: b}
spec:
  replicas: 3
---
apiVersion: monitoring.coreos.com/v1
kind: Alertmanager
metadata: {name: c}
spec:
  replicas: 3
