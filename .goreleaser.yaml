version: 2
project_name: phylo

before:
  hooks:
    - go run ./internal/release build/release

builds:
  - main: ./cmd/phylo
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    ignore:
      - {goos: windows, goarch: arm64}
    flags: [-trimpath, -buildvcs=true]
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - {goos: windows, formats: [zip]}
    name_template: "phylo_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    wrap_in_directory: true
    files:
      - README.md
      - CHANGELOG*
      - LICENSE
      - NOTICE
      - CITATION.cff
      - docs/**
      - testdata/example.fasta
      - workflow/{Snakefile,rules/*,profiles/**,sbatch/*}
      - config/*
      - {src: build/release/completions/*, dst: completions}
      - {src: build/release/man/*, dst: man/man1}
      - {src: build/release/licences/*, dst: licences}

# The GPL asks that the source go with the binaries.
source:
  enabled: true
  name_template: "phylo_{{ .Version }}_source"
  prefix_template: "phylo_{{ .Version }}/"

checksum:
  name_template: checksums.txt

snapshot:
  version_template: "{{ .Env.VERSION }}"
