apiVersion: rolldrill/v1
kind: Profile
name: cnpg
group: postgresql.cnpg.io
resources: [Cluster]
components:
  - name: instance
    selector: {cnpg.io/podRole: instance}
    container: postgres
    replicas: spec.instances
healthy: {field: status.phase, value: Cluster in healthy state}
pause: {annotation: cnpg.io/reconciliationLoop, value: disabled}
# The operator chooses the primary in targetPrimary, and that instance confirms it in currentPrimary.
leader:
  component: instance
  name: resource.?status.?currentPrimary.orValue('')
writes:
  - component: instance
    when: resource.status.?targetPrimary.orValue('') == pod.name
    resource: "{'status': {'currentPrimary': pod.name}}"
certificate: resource.status.certificates.serverTLSSecret
answers:
  # No data is written, so every instance is at the same place in the log.
  - component: instance
    port: 8000
    http: GET /pg/status
    body: |
      {
        'isPrimary': pod.name == leader,
        'isWalReceiverActive': pod.name != leader && members.exists(m, m.name == leader && m.up),
        'systemID': '1',
        'timeLineID': 1,
        'instanceArch': 'amd64',
        'executableHash': resource.status.?cloudNativePGOperatorHash.orValue('')
      }
harmless:
  - {request: discover security.openshift.io, reason: the operator asks whether it runs on OpenShift}
  - {request: discover snapshot.storage.k8s.io, reason: only backups use volume snapshots}
  - {request: discover monitoring.coreos.com, reason: it makes a PodMonitor only where that kind exists}
# The operator's webhook gives these their defaults, and checks them.
safeSettings: [locale*, slotPrefix, wal_level, log_destination, log_directory, "*shared_memory_type", ssl_*_protocol_version]
