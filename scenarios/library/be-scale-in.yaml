apiVersion: rolldrill/v1
kind: Scenario
name: be-scale-in
description: A BE is drained before its pod goes.
labels: [starrocks, membership]
profile: starrocks
releases:
  new: builtin:starrocks@2
setup:
  - operator: new
  - apply: manifests/starrocks-3.3.yaml
  - patch:
      object: StarRocksCluster/default/sr
      merge: {spec: {starRocksBeSpec: {replicas: 5}}}
steps:
  - patch:
      object: StarRocksCluster/default/sr
      merge: {spec: {starRocksBeSpec: {replicas: 3}}}
invariants:
  - membership
  - no-restart
  - converges
