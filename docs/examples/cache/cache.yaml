apiVersion: example.com/v1
kind: Cache
metadata: {name: sessions, namespace: shop}
spec:
  shards: 3
