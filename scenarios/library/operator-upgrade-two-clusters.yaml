apiVersion: rolldrill/v1
kind: Scenario
name: operator-upgrade-two-clusters
description: A new operator release rolls one cluster, and one component, at a time.
labels: [starrocks, operator]
profile: starrocks
releases:
  old: builtin:starrocks@1
  new: builtin:starrocks@2
setup:
  - operator: old
  - apply: manifests/starrocks-3.3.yaml
  - apply: manifests/starrocks-second.yaml
steps:
  - operator: new
invariants:
  - no-overlap: {across: clusters}
  - no-overlap: {across: components}
  - quorum
