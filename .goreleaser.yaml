version: 2
project_name: cadre

env:
  - CGO_ENABLED=0
  - GOTOOLCHAIN=go1.26.10 # the standard library is part of the binary, so take its latest fixes

before:
  hooks:
    - .ci/licenses THIRD_PARTY_LICENSES.txt

# Go stamps each binary with the tag, or else the commit, and `cadre version` prints that.
builds:
  - &build
    id: cadre
    binary: cadre
    main: ./cmd/cadre
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath, -buildvcs=true]
    ldflags: [-s, -w]
    mod_timestamp: "{{ .CommitTimestamp }}"
  - <<: *build
    id: cadre-temporal
    binary: cadre-temporal
    main: ./cmd/cadre-temporal

archives:
  - &archive
    id: cadre
    ids: [cadre]
    name_template: "{{ .Binary }}_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [README.md, CHANGELOG.md, LICENSE, THIRD_PARTY_LICENSES.txt, docs]
  - <<: *archive
    id: cadre-temporal
    ids: [cadre-temporal]

checksum:
  name_template: checksums.txt

release:
  draft: true
