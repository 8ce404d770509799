apiVersion: rolldrill/v1
kind: Scenario
name: storage-name-collision
description: Pool c of cluster a-b and pool b-c of cluster a do not share an object.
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
  - converges
