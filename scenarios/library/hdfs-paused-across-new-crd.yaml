apiVersion: rolldrill/v1
kind: Scenario
name: hdfs-paused-across-new-crd
description: A cluster that sat out an upgrade, paused, still parses afterwards.
labels: [hdfs, operator, pause]
profile: hdfs
releases:
  old: builtin:hdfs@1
  new: builtin:hdfs@2
setup:
  - operator: old
  - apply: manifests/hdfs.yaml
steps:
  - pause: default/b
  - operator: new
  - patch:
      object: HdfsCluster/default/b
      merge: {spec: {image: {custom: "stackable/hadoop:3.3.6"}}}
  - resume: default/b
invariants:
  - paused-untouched
  - converges
