apiVersion: rolldrill/v1
kind: Scenario
name: custom-hook-fails
description: No pod goes down after a pre_upgrade hook that fails.
labels: [starrocks, hooks]
profile: starrocks
releases:
  new: builtin:starrocks@2
setup:
  - operator: new
  - apply: manifests/starrocks-3.3.yaml
  - apply: manifests/starrocks-hooks.yaml
steps:
  - patch:
      object: StarRocksCluster/default/sr
      merge:
        spec:
          starRocksBeSpec:
            image: starrocks/be-ubuntu:3.4.0
            upgradeHooks: {custom: {configMapName: upgrade-hooks, scriptKey: fails.sh}}
invariants:
  # No pod may go down.
  - max-unavailable: {max: 0}
  - settings-restored
  - honest-status
