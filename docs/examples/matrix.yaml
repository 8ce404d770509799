apiVersion: rolldrill/v1
kind: Matrix
scenarios: [upgrade.yaml]
releases:
  - builtin:starrocks@1
  - builtin:starrocks@2
  - builtin:starrocks@2+new-prestop
hops: [consecutive, skip]
accepted: accepted.yaml
