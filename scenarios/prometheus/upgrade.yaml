apiVersion: rolldrill/v1
kind: Scenario
name: upgrade
description: Fails, as a and b roll at once, and c, which is paused, is left owing.
labels: [prometheus]
profile: alertmanager
releases:
  old: go:github.com/prometheus-operator/prometheus-operator/cmd/operator@v0.93.1
  new: go:github.com/prometheus-operator/prometheus-operator/cmd/operator@v0.94.2
setup:
  - operator: old
  - apply: alertmanagers.yaml
  - pause: default/c
steps:
  - operator: new
invariants:
  - no-restart
  - no-overlap: {across: clusters}
  - paused-untouched
  - max-unavailable
