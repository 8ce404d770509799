apiVersion: rolldrill/v1
kind: Scenario
name: storage-preflight
description: The preflight only reads, and has something to read.
labels: [storage, migration]
profile: storage
releases:
  old: builtin:storage@1
  new: builtin:storage@2
setup:
  - operator: old
  - apply: manifests/storage.yaml
steps:
  - exec: {release: new, command: [preflight]}
invariants:
  - read-only
