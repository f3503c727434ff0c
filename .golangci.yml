version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - gocritic
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    rules:
      # What must be checked is; a deferred clean-up has nobody to report to.
      - linters: [errcheck]
        source: '^\s*defer .*\.(Close|Unlock)\(\)'
      # A recorder's response has nothing to close.
      - linters: [bodyclose]
        path: middleware/internal/

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/go-dlock/dlock]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
