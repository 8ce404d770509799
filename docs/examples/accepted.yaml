apiVersion: rolldrill/v1
kind: Accepted
findings:
  - to: builtin:starrocks@2+new-prestop
    invariant: no-restart
    reason: the release notes announce this restart
