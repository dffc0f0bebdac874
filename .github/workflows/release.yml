# On a tag vVERSION: tests, packs and rebuilds the profile `all-cards`, and opens a draft release. docs/maintainers/releases.md has the steps.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    runs-on: ubuntu-latest
    # The scripts install everything else. Wine needs an init process to collect its children.
    container:
      image: debian:12
      options: --init
    timeout-minutes: 90
    steps:
      - name: Install git
        run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      # The later steps use the optimised forge, which only scripts/build makes. The tests find the wider dist, and
      # so run the layers of every target.
      - name: Build and test
        run: |
          git config --global --add safe.directory "$PWD"
          scripts/build --profile all-cards
          scripts/test
      - name: Pack
        env:
          MINISIGN_KEY: ${{ secrets.MINISIGN_KEY }}
          D4R_FORGE_KEY_PASSWORD: ${{ secrets.MINISIGN_PASSWORD }}
        run: |
          if [[ -n $MINISIGN_KEY ]]; then
            target/release/d4r-forge dist --profile all-cards --sign <(printenv MINISIGN_KEY)
          else
            target/release/d4r-forge dist --profile all-cards
          fi
      - name: Verify and rebuild
        run: |
          # These names exist only if the tag is the manifest's version.
          stem=dist/d4r-${GITHUB_REF_NAME#v}-all-cards
          target/release/d4r-forge verify "$stem.tar.gz"
          target/release/d4r-forge reproduce --against "$stem.zip"
      - name: Collect the files, with the forge itself
        run: |
          cargo build --release --locked -p d4r-forge --target x86_64-pc-windows-gnu
          forge=d4r-forge-${GITHUB_REF_NAME#v}
          mkdir release
          cp dist/d4r-*-all-cards* release
          cp target/release/d4r-forge "release/$forge-linux-x86_64"
          cp target/x86_64-pc-windows-gnu/release/d4r-forge.exe "release/$forge-windows-x86_64.exe"
          cd release
          sha256sum "$forge"-* >"$forge.sha256"
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: release
          if-no-files-found: error

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: release
      - name: Open a draft release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes ./*
