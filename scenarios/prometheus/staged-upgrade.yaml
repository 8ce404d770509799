apiVersion: rolldrill/v1
kind: Scenario
name: staged-upgrade
description: Passes, as pausing b and c lets the three roll one after another.
labels: [prometheus]
profile: alertmanager
releases:
  old: go:github.com/prometheus-operator/prometheus-operator/cmd/operator@v0.93.1
  new: go:github.com/prometheus-operator/prometheus-operator/cmd/operator@v0.94.2
setup:
  - operator: old
  - apply: alertmanagers.yaml
steps:
  - pause: default/b
  - pause: default/c
  - operator: new
  - resume: default/b
  - resume: default/c
invariants:
  - no-overlap: {across: clusters}
  - paused-untouched
  - restart-once
  - converges
