apiVersion: rolldrill/v1
kind: Profile
name: queue
resources: [Queue]
components:
  - {name: broker, selector: {role: broker}, quorum: majority, replicas: spec.brokers, container: broker}
pause: {field: spec.paused}
versions:
  forbidden: [{from: 1.x, to: 3.x, reason: go through 2 first}]
timerHorizon: 1s
