apiVersion: rolldrill/v1
kind: Profile
name: starrocks
resources: [StarRocksCluster, StarRocksWarehouse]
components:
  - name: fe
    selector: {app.kubernetes.io/component: fe}
    quorum: majority
    replicas: spec.starRocksFeSpec.replicas
    image: spec.starRocksFeSpec.image
  - name: be
    selector: {app.kubernetes.io/component: be}
    replicas: spec.starRocksBeSpec.replicas
    image: spec.starRocksBeSpec.image
  - name: cn
    selector: {app.kubernetes.io/component: cn}
    replicas: spec.starRocksCnSpec.replicas
    image: spec.starRocksCnSpec.image
  - name: fe-proxy
    selector: {app.kubernetes.io/component: fe-proxy}
order: [[be, cn], [fe]]
startOrder: [[fe], [be, cn]]
healthy: {field: status.phase, value: running}
database: starrocks
hooks:
  - {setting: tablet_sched_max_scheduling_tablets, value: "0", when: minor, during: [be]}
  - {setting: tablet_sched_max_balancing_tablets, value: "0", when: minor, during: [be]}
  - {setting: tablet_sched_disable_balance, value: "true", when: minor, during: [be]}
  - {setting: tablet_sched_disable_colocate_balance, value: "true", when: minor, during: [be]}
  - {pre: 'ALTER\s+SYSTEM\s+CREATE\s+IMAGE', when: downgrade, components: [fe]}
# From the upgrade and downgrade guides and the release notes of StarRocks.
versions:
  minorsDown: 1
  forbidden:
    - {from: "<2.5", to: ">=3.0", reason: "3.0 needs 2.5 first"}
    - {from: "3.0.x", to: "<2.5.3", reason: "3.0 goes down to 2.5.3 at the lowest"}
    - {from: "3.3.x", to: "<3.2.3", reason: "3.3 goes down to 3.2.3 at the lowest"}
    - {from: "~3.3.9", to: "<3.2.11", reason: "3.3.9 and later go down to 3.2.11 at the lowest"}
    - {from: "3.5.x", to: "<3.4.6", reason: "3.5 goes down to 3.4.6 at the lowest"}
    - {from: "~3.5.2", to: "<3.5.2 >=3.5.0", reason: "3.5.2 and later never go down to 3.5.0 or 3.5.1"}
    - {from: "4.0.x", to: "<3.5.2", reason: "4.0 goes down to 3.5.2 at the lowest"}
    - {from: "4.1.x", to: "<4.0.6", reason: "4.1 goes down to 4.0.6 at the lowest"}
  discouraged:
    - {from: "<3.4.10", to: ">=3.5", reason: "reach 3.4.10 first, or turn off cbo_enable_low_cardinality_optimize"}
    - {to: "3.3.10", reason: "3.3.10 was withdrawn"}
    - {to: "4.1.0", reason: "the 4.1.0 BE image starts unreliably"}
timerHorizon: 3s
alwaysWrites: true
# The variables are those that the operator sets. The config keys have enums or paths for values.
safeSettings: [COMPONENT_NAME, CONFIGMAP_MOUNT_PATH, HOST_TYPE, KUBE_STARROCKS_*, STARROCKS_ROOT, USER, run_mode, sys_log_level, sys_log_roll_mode,
  cloud_native_storage_type, meta_dir, storage_root_path, LOG_DIR, sys_log_dir, audit_log_dir, spill_local_storage_dir, resolveKey, predefined]
