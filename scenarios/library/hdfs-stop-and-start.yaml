apiVersion: rolldrill/v1
kind: Scenario
name: hdfs-stop-and-start
description: A cluster is stopped and started, which is no restart. While it is paused, the stop waits.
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
      merge: {spec: {clusterOperation: {stopped: true}}}
  - resume: default/b
  - patch:
      object: HdfsCluster/default/b
      merge: {spec: {clusterOperation: {stopped: false}}}
invariants:
  - paused-untouched
  - no-restart
  - objects-survive
  - converges
