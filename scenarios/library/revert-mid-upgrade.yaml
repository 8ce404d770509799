apiVersion: rolldrill/v1
kind: Scenario
name: revert-mid-upgrade
description: An upgrade that is reverted part-way leaves the settings as they were.
labels: [starrocks, image, hooks]
profile: starrocks
releases:
  new: builtin:starrocks@2
setup:
  - operator: new
  - apply: manifests/starrocks-3.3.yaml
steps:
  - apply: manifests/starrocks-3.4.yaml
    until: {restarts: 2}
  - apply: manifests/starrocks-3.3.yaml
invariants:
  - hooks
  - settings-restored
  - converges
