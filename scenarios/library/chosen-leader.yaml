apiVersion: rolldrill/v1
kind: Scenario
name: chosen-leader
description: The FE leader restarts last, even if it has the highest ordinal.
labels: [starrocks, image, membership]
profile: starrocks
releases:
  new: builtin:starrocks@2
setup:
  - operator: new
  - apply: manifests/starrocks-3.3.yaml
  - leader: default/sr-fe-2
steps:
  - patch:
      object: StarRocksCluster/default/sr
      merge: {spec: {starRocksFeSpec: {image: "starrocks/fe-ubuntu:3.3.1"}}}
invariants:
  - leader-last
  - quorum
  - converges
