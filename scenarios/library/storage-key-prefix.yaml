apiVersion: rolldrill/v1
kind: Scenario
name: storage-key-prefix
description: A setting outlives the change of its prefix.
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
  - values-survive:
      values:
        - object: StorageCluster/default/a
          field: metadata.annotations[legacy.example.com/read-ahead]
          movesTo: metadata.annotations[storage.example.com/read-ahead]
        - {object: StatefulSet/default/a-node, field: "metadata.annotations[read-ahead]"}
