version: "2"

run:
  timeout: 15m

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errname
    - errorlint
    - gocheckcompilerdirectives
    - gocritic
    - intrange
    - loggercheck
    - makezero
    - misspell
    - nilnesserr
    - noctx
    - nolintlint
    - nosprintfhostport
    - revive
    - unconvert
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    usetesting:
      # t.Context() is already cancelled when cleanups run.
      context-background: false
  exclusions:
    generated: strict
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/convaudit/convaudit

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
