apiVersion: rolldrill/v1
kind: Scenario
name: storage-chart-prune
description: The data plane outlives the chart that shipped it.
labels: [storage, migration]
profile: storage
releases:
  old: builtin:storage@1
  new: builtin:storage@2
setup:
  - operator: old
  - apply: manifests/storage.yaml
steps:
  - exec: {release: new, command: [upgrade]}
  - operator: new
invariants:
  - objects-survive
