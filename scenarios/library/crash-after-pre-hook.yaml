apiVersion: rolldrill/v1
kind: Scenario
name: crash-after-pre-hook
description: An operator that is killed just after its pre-hooks still restores the settings.
labels: [starrocks, hooks, fault]
profile: starrocks
releases:
  new: builtin:starrocks@2
setup:
  - operator: new
  - apply: manifests/starrocks-3.3.yaml
steps:
  - fault: {killAtSQL: 8}
  - patch:
      object: StarRocksCluster/default/sr
      merge: {spec: {starRocksBeSpec: {image: "starrocks/be-ubuntu:3.4.0"}}}
invariants:
  - settings-restored
  - hooks
  - converges
