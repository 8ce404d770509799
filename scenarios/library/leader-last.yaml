apiVersion: rolldrill/v1
kind: Scenario
name: leader-last
description: The FE leader restarts last, wherever it is.
labels: [starrocks, image, membership]
profile: starrocks
releases:
  new: builtin:starrocks@2
setup:
  - operator: new
  - apply: manifests/starrocks-3.3.yaml
  # The lead passes to sr-fe-1, so that neither order of ordinals is right by chance.
  - fault: {unready: default/sr-fe-0}
  - heal: all
steps:
  - patch:
      object: StarRocksCluster/default/sr
      merge: {spec: {starRocksFeSpec: {image: "starrocks/fe-ubuntu:3.3.1"}}}
invariants:
  - leader-last
  - quorum
  - membership
  - converges
