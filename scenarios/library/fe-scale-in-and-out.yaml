apiVersion: rolldrill/v1
kind: Scenario
name: fe-scale-in-and-out
description: An FE that was dropped joins again when FE grows back.
labels: [starrocks, membership]
profile: starrocks
releases:
  new: builtin:starrocks@2
setup:
  - operator: new
  - apply: manifests/starrocks-claims.yaml
  - patch:
      object: StarRocksCluster/default/sr
      merge: {spec: {starRocksFeSpec: {replicas: 4}}}
steps:
  - patch:
      object: StarRocksCluster/default/sr
      merge: {spec: {starRocksFeSpec: {replicas: 3}}}
  - patch:
      object: StarRocksCluster/default/sr
      merge: {spec: {starRocksFeSpec: {replicas: 4}}}
invariants:
  - membership
  - quorum
  - no-harm
  - converges
