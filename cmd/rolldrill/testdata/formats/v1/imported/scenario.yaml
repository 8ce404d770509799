apiVersion: rolldrill/v1
kind: Scenario
name: incident
profile: starrocks
releases:
  new: builtin:starrocks@2
  old: builtin:starrocks@1
setup:
  - install: old
  - apply: objects.yaml
  - operator: old
steps:
  - fault: {unready: default/sr-fe-0}
  - operator: new
invariants:
  - no-restart
  - quorum
  - objects-survive
  - converges
