apiVersion: rolldrill/v1
kind: Matrix
scenarios: [operator-upgrade]
releases: [builtin:starrocks@1, builtin:starrocks@2, builtin:starrocks@2+new-probe]
hops: [consecutive, skip, rollback, same, history]
kubernetes: ["1.33", "1.34"]
seeds: 2
accepted: accepted.yaml
