apiVersion: rolldrill/v1
kind: Profile
name: cache
resources: [Cache]
components:
  - name: shard
    selector: {role: shard}
    replicas: spec.shards
    quorum: majority
harmless:
  - {port: 9121, reason: the operator only logs whether metrics are served}
