apiVersion: example.com/v1
kind: Cache
metadata: {name: c, namespace: tenant}
spec: {shards: 3}
