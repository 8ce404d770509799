apiVersion: rolldrill/v1
kind: Profile
resources: [StarRocksCluster]
components: [{name: fe, selector: {role: fe}}, {name: be, selector: {role: be}}]
startOrder: [[fe], [be]]
database: starrocks
hooks:
  - {setting: a, value: "0", when: minor, during: [be]}
  - {pre: A, post: B, when: downgrade, components: [fe]}
versions:
  minorsUp: 1
  minorsDown: 1
  forbidden: [{from: "<2.5", to: ">=3.0", reason: a}]
  discouraged: [{to: 3.3.10, reason: b}]
healthy: {field: "status.conditions[Ready].status", value: "True"}
pause: {label: paused, value: "yes"}
config: [{files: "*.toml", list: a, aliases: {b: c}, stale: [{field: d, when: e, is: [f]}]}]
companions: [builtin:kruise@1]
readyFor: 15s
