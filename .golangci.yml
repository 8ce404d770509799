version: "2"
run:
  build-tags: [live, exhaustive, real]
  timeout: 20m
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, gocritic, misspell, nolintlint, revive, unconvert, unparam, usetesting]
  settings:
    errcheck:
      exclude-functions: [(io.Closer).Close, fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    revive:
      rules: [{name: exported}, {name: package-comments}, {name: unused-parameter}, {name: var-naming}]
    staticcheck:
      dot-import-whitelist: [github.com/onsi/ginkgo/v2, github.com/onsi/gomega, github.com/rolldrill/rolldrill/harness/matchers]
  exclusions:
    rules:
      # Nothing can be done about a deferred clean-up that fails.
      - {linters: [errcheck], source: '^\s*defer '}
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
