apiVersion: rolldrill/v1
kind: Scenario
name: pinned-upgrade
description: Passes, as nothing restarts with the version and both reloaders pinned.
labels: [prometheus]
profile: alertmanager
releases:
  old: go:github.com/prometheus-operator/prometheus-operator/cmd/operator@v0.93.1
  new: go:github.com/prometheus-operator/prometheus-operator/cmd/operator@v0.94.2
setup:
  - operator: old
  - apply: pinned.yaml
steps:
  - operator: new
invariants:
  - no-restart
  - converges
