apiVersion: rolldrill/v1
kind: Scenario
name: fe-down-during-hooks
description: The settings are restored, though a dead FE fails each ADMIN SET after the others have applied it.
labels: [starrocks, image, hooks, fault]
profile: starrocks
releases:
  new: builtin:starrocks@2
setup:
  - operator: new
  - apply: manifests/starrocks-3.3.yaml
steps:
  - fault: {unready: default/sr-fe-1}
  - patch:
      object: StarRocksCluster/default/sr
      merge: {spec: {starRocksBeSpec: {image: "starrocks/be-ubuntu:3.4.0"}}}
invariants:
  - hooks
  - settings-restored
  - converges
