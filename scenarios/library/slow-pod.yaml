apiVersion: rolldrill/v1
kind: Scenario
name: slow-pod
description: The rollout waits for a pod that is slow to turn ready.
labels: [starrocks, image, fault]
profile: starrocks
releases:
  new: builtin:starrocks@2
setup:
  - operator: new
  - apply: manifests/starrocks-3.3.yaml
steps:
  - fault: {held: default/sr-be-2, seconds: 4}
  - patch:
      object: StarRocksCluster/default/sr
      merge: {spec: {starRocksBeSpec: {image: "starrocks/be-ubuntu:3.3.1"}}}
invariants:
  - max-unavailable
  - converges
