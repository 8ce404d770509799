apiVersion: rolldrill/v1
kind: Scenario
name: first-deployment
description: On a new cluster, BE and CN wait for FE.
labels: [starrocks, membership]
profile: starrocks
releases:
  new: builtin:starrocks@2
setup:
  - operator: new
steps:
  - apply: manifests/starrocks-3.3.yaml
invariants:
  - order
  - membership
  - converges
