apiVersion: rolldrill/v1
kind: Scenario
name: fix-for-broken-image
description: A good image replaces a pod that a bad one has left unready.
labels: [starrocks, image, fault]
profile: starrocks
releases:
  new: builtin:starrocks@2
setup:
  - operator: new
  - apply: manifests/starrocks-3.3.yaml
steps:
  - fault: {neverReady: "starrocks/be-ubuntu:3.3.1"}
  - patch:
      object: StarRocksCluster/default/sr
      merge: {spec: {starRocksBeSpec: {image: "starrocks/be-ubuntu:3.3.1"}}}
  - patch:
      object: StarRocksCluster/default/sr
      merge: {spec: {starRocksBeSpec: {image: "starrocks/be-ubuntu:3.3.2"}}}
invariants:
  - converges
  - max-unavailable
