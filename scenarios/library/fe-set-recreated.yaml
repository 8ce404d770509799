apiVersion: rolldrill/v1
kind: Scenario
name: fe-set-recreated
description: The cluster survives the deletion of the FE StatefulSet.
labels: [starrocks, membership]
profile: starrocks
releases:
  new: builtin:starrocks@2
setup:
  - operator: new
  - apply: manifests/starrocks-claims.yaml
steps:
  - delete: StatefulSet/default/sr-fe
invariants:
  - membership
  - no-harm
  - converges
