apiVersion: rolldrill/v1
kind: Scenario
name: every-field
description: Uses each field of the format.
labels: [sample]
profile: profile.yaml
releases:
  old: builtin:starrocks@1
  new: builtin:starrocks@2+new-prestop
setup:
  - operator: old
  - apply: cluster.yaml
steps:
  - fault: {unready: default/sr-be-0}
  - heal: default/sr-be-0
  - operator: new
    until: {restarts: 1}
  - heal: all
  - patch:
      object: StarRocksCluster/default/sr
      merge: {spec: {starRocksBeSpec: {replicas: 2}}}
  - delete: Pod/default/sr-be-1
invariants:
  - no-restart: {allow: [be]}
  - restart-once
  - quorum
  - max-unavailable: {component: fe, max: 1}
  - no-overlap: {across: components, max: 1}
  - order
  - spec-untouched
  - converges
  - no-rejected-writes
  - objects-survive: {objects: [Service/default/sr-fe-service]}
