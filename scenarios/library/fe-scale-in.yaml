apiVersion: rolldrill/v1
kind: Scenario
name: fe-scale-in
description: FE shrinks from 5 to 2 without losing its majority.
labels: [starrocks, membership]
profile: starrocks
releases:
  new: builtin:starrocks@2
setup:
  - operator: new
  - apply: manifests/starrocks-3.3.yaml
  - patch:
      object: StarRocksCluster/default/sr
      merge: {spec: {starRocksFeSpec: {replicas: 5}}}
steps:
  - patch:
      object: StarRocksCluster/default/sr
      merge: {spec: {starRocksFeSpec: {replicas: 2}}}
invariants:
  - quorum
  - membership
  - converges
