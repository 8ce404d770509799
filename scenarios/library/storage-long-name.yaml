apiVersion: rolldrill/v1
kind: Scenario
name: storage-long-name
description: A name of over 63 bytes is not copied into a label.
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
  - no-rejected-writes
