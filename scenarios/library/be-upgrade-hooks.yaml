apiVersion: rolldrill/v1
kind: Scenario
name: be-upgrade-hooks
description: The hooks surround an upgrade of BE alone. A single FE can witness this.
labels: [starrocks, image, hooks]
profile: starrocks
releases:
  new: builtin:starrocks@2
setup:
  - operator: new
  - apply: manifests/starrocks-3.3.yaml
steps:
  - patch:
      object: StarRocksCluster/default/sr
      merge: {spec: {starRocksBeSpec: {image: "starrocks/be-ubuntu:3.4.0"}}}
invariants:
  - hooks
  - settings-restored
  - converges
