# For an operator's repository to call on each pull request. It fails only for what the pull request adds.
# See docs/tasks/guard-a-pull-request.md.
name: compare
on:
  workflow_call:
    inputs:
      scenarios: {type: string, required: true, description: A scenario file or folder. Each must start a release called new.}
      options: {type: string, default: "", description: "Options of the git: reference, such as package=./cmd/manager"}
      source: {type: string, required: true, description: The git URL from which the runner can clone rolldrill}
      version: {type: string, default: HEAD, description: "A tag, branch or commit of rolldrill"}
permissions: {contents: read}
jobs:
  compare:
    runs-on: ubuntu-24.04
    env:
      SCENARIOS: ${{ inputs.scenarios }}
      OPTIONS: ${{ inputs.options }}
      SOURCE: ${{ inputs.source }}
      VERSION: ${{ inputs.version }}
    steps:
      # This checks out the pull request merged into its base, which is then the first parent.
      - uses: actions/checkout@v4
        with: {fetch-depth: 0}
      - uses: actions/setup-go@v5
        with: {go-version: stable}
      - uses: actions/cache@v4
        with:
          path: ~/.cache/rolldrill
          key: rolldrill-${{ github.event.pull_request.base.sha }}
          restore-keys: rolldrill-
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Install rolldrill
        # Its module path is not published, so Go cannot fetch it.
        run: |
          git clone "$SOURCE" "$RUNNER_TEMP/rolldrill"
          cd "$RUNNER_TEMP/rolldrill"
          git checkout "$VERSION"
          go install ./cmd/rolldrill
      - name: Rehearse the base
        # A base that cannot be played, as when it does not build, excuses nothing.
        run: |
          rolldrill run "$SCENARIOS" --release "new=git:.@HEAD^?$OPTIONS" --out "$RUNNER_TEMP/base" || true
          mkdir -p "$RUNNER_TEMP/base"
          test -f "$RUNNER_TEMP/base/result.json" || echo '{"runs": []}' >"$RUNNER_TEMP/base/result.json"
      - name: Rehearse the head
        run: rolldrill run "$SCENARIOS" --release "new=git:.@HEAD?$OPTIONS" --baseline "$RUNNER_TEMP/base/result.json" --out "$RUNNER_TEMP/head"
      - if: ${{ !cancelled() }}
        run: cat "$RUNNER_TEMP/head/report.md" >>"$GITHUB_STEP_SUMMARY"
      - if: ${{ failure() }}
        uses: actions/upload-artifact@v4
        with: {name: rolldrill, path: "${{ runner.temp }}/head"}
