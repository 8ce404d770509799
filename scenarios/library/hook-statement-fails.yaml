apiVersion: rolldrill/v1
kind: Scenario
name: hook-statement-fails
description: When one hook is refused, no pod goes down and the others are undone.
labels: [starrocks, hooks, fault]
profile: starrocks
releases:
  new: builtin:starrocks@2
setup:
  - operator: new
  - apply: manifests/starrocks-3.3.yaml
steps:
  - fault: {failSQL: 'max_scheduling_tablets.*"0"'}
  - apply: manifests/starrocks-3.4.yaml
invariants:
  # No pod may go down.
  - max-unavailable: {max: 0}
  - settings-restored
  - honest-status
