apiVersion: rolldrill/v1
kind: Scenario
name: storage-conversion
description: Every field, and the CA bundle, survives the change of storage version.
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
  - crd-safe
  - no-restart
