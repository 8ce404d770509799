apiVersion: rolldrill/v1
kind: Scenario
name: hdfs-operator-upgrade
description: A new operator release restarts one cluster at a time. builtin:hdfs@2 alone does not.
labels: [hdfs, operator]
profile: hdfs
releases:
  old: builtin:hdfs@1
  new: builtin:hdfs@2+in-turn
setup:
  - operator: old
  - apply: manifests/hdfs.yaml
steps:
  - operator: new
invariants:
  - no-overlap: {across: clusters}
  - quorum
  - converges
