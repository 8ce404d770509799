apiVersion: rolldrill/v1
kind: Accepted
findings: [{scenario: operator-upgrade, from: builtin:starrocks@1, to: builtin:starrocks@2, invariant: quorum, reason: known}]
