apiVersion: rolldrill/v1
kind: Scenario
name: be-catch-up
description: Each tablet keeps a majority of current replicas, though a BE is ready two minutes before it has caught up.
labels: [starrocks, image]
profile: starrocks
releases:
  new: builtin:starrocks@2
catchUp: 2m
setup:
  - operator: new
  - apply: manifests/starrocks-3.3.yaml
steps:
  - patch:
      object: StarRocksCluster/default/sr
      merge: {spec: {starRocksBeSpec: {image: "starrocks/be-ubuntu:3.3.1"}}}
invariants:
  - quorum
  - max-unavailable
  - converges
