apiVersion: rolldrill/v1
kind: Scenario
name: fe-down-during-operator-upgrade
description: A new operator release keeps FE quorum while one FE is already down.
labels: [starrocks, operator, fault]
profile: starrocks
releases:
  old: builtin:starrocks@1
  new: builtin:starrocks@2
setup:
  - operator: old
  - apply: manifests/starrocks-3.3.yaml
steps:
  - fault: {unready: default/sr-fe-0}
  - operator: new
invariants:
  - quorum
  - converges
