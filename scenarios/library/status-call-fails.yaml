apiVersion: rolldrill/v1
kind: Scenario
name: status-call-fails
description: Components do not roll together when the FE cannot be asked about BE.
labels: [starrocks, image, fault]
profile: starrocks
releases:
  new: builtin:starrocks@2
setup:
  - operator: new
  - apply: manifests/starrocks-3.3.yaml
steps:
  - fault: {failSQL: SHOW BACKENDS}
  - apply: manifests/starrocks-3.4.yaml
invariants:
  - order
  - no-overlap
  - converges
