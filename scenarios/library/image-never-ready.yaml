apiVersion: rolldrill/v1
kind: Scenario
name: image-never-ready
description: A BE image that never turns ready stops the rollout, and the status says so.
labels: [starrocks, image, fault]
profile: starrocks
releases:
  new: builtin:starrocks@2
setup:
  - operator: new
  - apply: manifests/starrocks-3.3.yaml
steps:
  - fault: {neverReady: "starrocks/be-ubuntu:3.4.0"}
  - apply: manifests/starrocks-3.4.yaml
invariants:
  - honest-status
  - order
  - max-unavailable
  - converges
