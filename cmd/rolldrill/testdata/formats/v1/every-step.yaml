apiVersion: rolldrill/v1
kind: Scenario
seed: 2
profile: every-rule.yaml
releases: {old: "builtin:starrocks@1", new: "builtin:starrocks@2"}
setup:
  - install: old
  - {apply: cluster.yaml, copies: 2}
  - operator: old
steps:
  - pause: default-1/sr
  - resume: StarRocksCluster/default-1/sr
  - sql: SHOW FRONTENDS
  - sql: {cluster: default-1/sr, statement: SHOW BACKENDS}
  - exec: [sh, -c, "true"]
  - exec: {release: new, command: [migrate]}
  - fault: {killed: default-1/sr-be-0}
  - fault: {held: default-1/sr-be-0, seconds: 1}
  - fault: {neverReady: "be:2"}
  - fault: {unreachable: database}
  - fault: {failSQL: SET}
  - fault: {hangSQL: SHOW, seconds: 1}
  - fault: {killAtWrite: 1}
  - fault: {killAtSQL: 1}
  - fault: {staleWatch: pods}
  - fault: {failAPI: update statefulsets, code: 409, times: 2}
  - heal: database
invariants:
  - leader-last
  - version-path
  - hooks
  - settings-restored
  - membership
  - paused-untouched
  - honest-status
  - config-valid
  - crd-safe
  - read-only: {of: sh}
  - idempotent: {of: migrate}
  - values-survive: {values: [{object: StarRocksCluster/default-1/sr, field: spec.a, movesTo: spec.b}]}
