apiVersion: rolldrill/v1
kind: Scenario
name: upgrade
profile: starrocks
releases:
  old: builtin:starrocks@1
setup:
  - operator: old
  - apply: cluster.yaml
steps:
  - operator: new
invariants:
  - no-restart
  - no-harm
