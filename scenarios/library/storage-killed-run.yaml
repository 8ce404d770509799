apiVersion: rolldrill/v1
kind: Scenario
name: storage-killed-run
description: A migration that was killed is finished by the next run, and a further one writes nothing.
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
  - fault: {killAtWrite: 3}
  - exec: {release: new, command: [migrate]}
invariants:
  - idempotent: {of: migrate}
  - crd-safe
  - objects-survive
