apiVersion: rolldrill/v1
kind: Scenario
name: hdfs-staged-upgrade
description: With b paused, a new operator release rolls a. Once resumed, b rolls.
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
  - resume: default/b
invariants:
  - paused-untouched
  - no-overlap: {across: clusters}
  - restart-once
  - quorum
  - converges
