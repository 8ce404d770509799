name: pull request
on:
  pull_request:
  push: {branches: [main]}
permissions: {contents: read}
jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        # The API is compared with that of the last release.
        with: {fetch-depth: 0}
      - uses: ./.github/actions/prepare
      - run: .ci/run
