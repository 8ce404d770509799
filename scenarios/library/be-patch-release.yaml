apiVersion: rolldrill/v1
kind: Scenario
name: be-patch-release
description: The next BE waits for the last, though the FE shows that one alive for 20 s after it has gone.
labels: [starrocks, image]
profile: starrocks
releases:
  new: builtin:starrocks@2
setup:
  - operator: new
  - apply: manifests/starrocks-3.3.yaml
steps:
  - patch:
      object: StarRocksCluster/default/sr
      merge: {spec: {starRocksBeSpec: {image: "starrocks/be-ubuntu:3.3.1"}}}
invariants:
  - max-unavailable
  - hooks
  - converges
