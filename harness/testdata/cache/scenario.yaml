apiVersion: rolldrill/v1
kind: Scenario
name: cache-upgrade
profile: profile.yaml
releases: {old: v1, new: v2}
setup:
  - operator: old
  - apply: cache.yaml
steps:
  - operator: new
invariants:
  - no-restart: {allow: [router]}
  - quorum
  - max-unavailable: {component: router, max: 0}
  - objects-survive: {objects: [Service/tenant/c]}
  - converges
