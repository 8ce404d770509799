name: prepare
description: Go, micromamba, the rolldrill cache, and user namespaces for the sandbox
runs:
  using: composite
  steps:
    - uses: actions/setup-go@v5
      with: {go-version-file: go.mod}
    - uses: mamba-org/setup-micromamba@v2
    - uses: actions/cache@v4
      with:
        path: ~/.cache/rolldrill
        key: rolldrill-${{ github.job }}-${{ hashFiles('.github/nightly.yaml', 'clusters/binaries/binaries.go') }}
    - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      shell: bash
