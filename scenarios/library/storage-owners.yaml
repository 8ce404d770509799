apiVersion: rolldrill/v1
kind: Scenario
name: storage-owners
description: Dependents move to their new owner before the old one is retired.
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
  - exec: {release: new, command: [migrate]}
invariants:
  - objects-survive
  - no-restart
  - converges
