apiVersion: rolldrill/v1
kind: Profile
name: cache
resources: [Cache]
clusterLabel: cache
components:
  - {name: shard, selector: {role: shard}, quorum: majority, replicas: spec.shards}
  - {name: router, selector: {role: router}}
timerHorizon: 500ms
