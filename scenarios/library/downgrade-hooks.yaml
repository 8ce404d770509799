apiVersion: rolldrill/v1
kind: Scenario
name: downgrade-hooks
description: In a downgrade, the settings outlast the FE restarts that come first.
labels: [starrocks, image, hooks]
profile: starrocks
releases:
  new: builtin:starrocks@2
setup:
  - operator: new
  - apply: manifests/starrocks-3.4.yaml
  - sql: ADMIN SET FRONTEND CONFIG ("max_balancing_tablets" = "250")
steps:
  - apply: manifests/starrocks-3.3.yaml
invariants:
  - hooks
  - settings-restored
  - version-path
  - converges
