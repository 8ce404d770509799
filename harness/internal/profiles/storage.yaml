apiVersion: rolldrill/v1
kind: Profile
name: storage
# The product of builtin:storage, which exists to rehearse API migrations.
resources: [StorageCluster]
timerHorizon: 2s
