apiVersion: rolldrill/v1
kind: Scenario
name: hdfs-paused-orphans
description: A role group that is removed from a paused cluster stays until it is resumed.
labels: [hdfs, pause]
profile: hdfs
releases:
  new: builtin:hdfs@2
setup:
  - operator: new
  - apply: manifests/hdfs.yaml
steps:
  - pause: default/b
  - patch:
      object: HdfsCluster/default/b
      merge: {spec: {dataNodes: {roleGroups: {extra: null}}}}
  - resume: default/b
invariants:
  - paused-untouched
  - converges
