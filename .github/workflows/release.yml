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

  functions:
    needs: version
    strategy:
      matrix:
        include:
          - { processor: x86_64, runner: ubuntu-24.04 }
          - { processor: arm64, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install 1.95 --profile minimal --no-self-update && rustup default 1.95
      - run: infra/package functions ${{ matrix.processor }}
      - name: Leave the template to the other processor's job
        if: ${{ matrix.processor == 'arm64' }}
        run: rm dist/*.yaml
      - uses: actions/upload-artifact@v5
        with:
          name: lambda-${{ matrix.processor }}
          path: dist/
          if-no-files-found: error

  # Every package holds the same zips, so it makes no difference to a stack who deploys it.
  command:
    needs: functions
    name: ${{ matrix.name }}
    strategy:
      matrix:
        include:
          - { name: linux-x86_64, runner: ubuntu-24.04 }
          - { name: linux-arm64, runner: ubuntu-24.04-arm }
          - { name: macos-x86_64, runner: macos-15-intel }
          - { name: macos-arm64, runner: macos-15 }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install 1.95 --profile minimal --no-self-update && rustup default 1.95
      - uses: actions/download-artifact@v6
        with:
          name: lambda-x86_64
          path: target/zips
      - run: infra/package --functions target/zips
      - name: Check that the wheel installs and runs
        run: |
          python3 -m venv target/venv
          target/venv/bin/pip install --no-index dist/*.whl
          target/venv/bin/honeybee --version
      - uses: actions/upload-artifact@v5
        with:
          name: ${{ matrix.name }}
          path: dist/
          if-no-files-found: error

  draft:
    needs: [check, functions, command]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v6
        with:
          merge-multiple: true
      - run: sha256sum honeybee[-_]* >SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes honeybee[-_]* SHA256SUMS
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
