apiVersion: rolldrill/v1
kind: Scenario
name: staged-image-upgrade
description: FE is never newer than BE or CN, when it gets its image a step after they do.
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
      merge:
        spec:
          starRocksBeSpec: {image: "starrocks/be-ubuntu:3.4.0"}
          starRocksCnSpec: {image: "starrocks/cn-ubuntu:3.4.0"}
  - patch:
      object: StarRocksCluster/default/sr
      merge: {spec: {starRocksFeSpec: {image: "starrocks/fe-ubuntu:3.4.0"}}}
invariants:
  - version-skew
  - converges
