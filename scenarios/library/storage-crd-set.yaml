apiVersion: rolldrill/v1
kind: Scenario
name: storage-crd-set
description: The upgrade stage gives every kind the new version.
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
  - crd-safe
