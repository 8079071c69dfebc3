# A tag such as v1.2.3 makes a draft release, for a maintainer to look over and publish.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

permissions:
  contents: read

jobs:
  version:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Check that the tag is the version in Cargo.toml
        run: grep --fixed-strings --line-regexp "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml

  check:
    needs: version
    uses: ./.github/workflows/ci.yml

  build:
    needs: version
    name: ${{ matrix.name }}
    strategy:
      matrix:
        # A binary needs a C library as new as the one that it was built on, so Linux builds on
        # Debian 12 and not on the runner.
        include:
          - { name: linux-x86_64, runner: ubuntu-24.04, image: "rust:1.95-bookworm" }
          - { name: linux-arm64, runner: ubuntu-24.04-arm, image: "rust:1.95-bookworm" }
          - { name: macos-arm64, runner: macos-15 }
          - { name: lambda-x86_64, runner: ubuntu-24.04, what: functions x86_64 }
          - { name: lambda-arm64, runner: ubuntu-24.04-arm, what: functions arm64 }
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.image }}
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - if: ${{ !matrix.image }}
        run: rustup toolchain install 1.95 --profile minimal --no-self-update && rustup default 1.95
      - run: infra/package ${{ matrix.what }}
      - uses: actions/upload-artifact@v5
        with:
          name: ${{ matrix.name }}
          path: dist/
          if-no-files-found: error

  draft:
    needs: [check, build]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v6
        with:
          merge-multiple: true
      - run: sha256sum honeybee-* >SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes honeybee-* SHA256SUMS
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
