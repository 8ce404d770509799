name: nightly
on:
  schedule: [{cron: "17 2 * * *"}]
  workflow_dispatch:
permissions: {contents: read}
jobs:
  shard:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix: {shard: [1, 2]}
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/prepare
      - run: make build
      # The merge gives the verdict. Bad input stops here.
      - run: bin/rolldrill matrix .github/nightly.yaml --shard ${{ matrix.shard }}/2 --out out || test $? != 2
      - uses: actions/upload-artifact@v4
        with: {name: "shard-${{ matrix.shard }}", path: out}
  merge:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/prepare
      - uses: actions/download-artifact@v4
        with: {pattern: shard-*, path: shards}
      - run: make build && bin/rolldrill matrix .github/nightly.yaml --out out --merge shards/*
      - if: ${{ !cancelled() }}
        run: cat out/report.md >>"$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with: {name: report, path: out}
  real-fe:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/prepare
      - run: make test-fe
  kind:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/prepare
      - run: make test-kind
      - if: ${{ failure() }}
        uses: actions/upload-artifact@v4
        with: {name: kind, path: rolldrill-out}
      - run: make test-attach
