version: "2"

run:
  tests: true
  allow-parallel-runners: true

linters:
  default: standard

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
