apiVersion: rolldrill/v1
kind: Scenario
name: storage-stored-version
description: A stored version is dropped only after its objects have been rewritten.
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
