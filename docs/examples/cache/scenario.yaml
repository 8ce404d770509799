apiVersion: rolldrill/v1
kind: Scenario
name: cache-upgrade
profile: profile.yaml
setup:
  - operator: old
  - apply: cache.yaml
steps:
  - operator: new
invariants:
  - quorum
  - max-unavailable: {component: shard, max: 1}
  - converges
