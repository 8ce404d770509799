apiVersion: rolldrill/v1
kind: Profile
name: alertmanager
resources: [Alertmanager]
components:
  - name: alertmanager
    selector: {app.kubernetes.io/name: alertmanager}
    container: alertmanager
    replicas: spec.replicas
pause: {field: spec.paused}
healthy: {field: "status.conditions[Available].status", value: "True"}
timerHorizon: 3s
