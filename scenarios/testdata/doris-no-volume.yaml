apiVersion: disaggregated.cluster.doris.com/v1
kind: DorisDisaggregatedCluster
metadata: {name: lake, namespace: tenant}
spec:
  metaService:
    image: registry.test/doris:ms-3.0.3
    fdb: {address: "drill:drill@fdb.tenant:4500"}
  feSpec:
    replicas: 3
    electionNumber: 3
    image: registry.test/doris:fe-3.0.3
  computeGroups:
    - uniqueId: cg1
      replicas: 2
      image: registry.test/doris:be-3.0.3
