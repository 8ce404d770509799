apiVersion: v1
kind: ConfigMap
metadata: {name: upgrade-hooks}
data:
  fails.sh: |
    pre_upgrade() { echo "no backup of $SR_FE_HOST" >&2; return 1; }
  hangs.sh: |
    pre_upgrade() { exec sleep 3600; }
