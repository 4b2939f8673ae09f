version: "2"

run:
  build-tags: [compat, synctests]
  # Two checkouts on one machine may lint at once.
  allow-parallel-runners: true

linters:
  # errcheck, govet, ineffassign, staticcheck and unused.
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - misspell
    - nolintlint
    - unconvert
    - wastedassign
  disable:
    # `make lint` runs go vet itself.
    - govet
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    staticcheck:
      # The defaults, less the QF group: those are refactorings on offer, not faults.
      checks: [all, -ST1000, -ST1003, -ST1016, -ST1020, -ST1021, -ST1022, -QF*]
  exclusions:
    # Unchecked Close, Flush, Remove and Print.
    presets: [std-error-handling]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
