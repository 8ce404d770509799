apiVersion: rolldrill/v1
kind: Scenario
name: cn-scale-in
description: From 11 CNs to 10, the one that is dropped is the one that goes.
labels: [starrocks, membership]
profile: starrocks
releases:
  new: builtin:starrocks@2
setup:
  - operator: new
  - apply: manifests/starrocks-shared-data.yaml
steps:
  - patch:
      object: StarRocksCluster/default/sr
      merge: {spec: {starRocksCnSpec: {replicas: 10}}}
invariants:
  - membership
  - no-restart
  - converges
