# Each night, moves each upstream to its newest release that takes our patches and builds, and opens a pull request.
# It needs the variables of full.yml, and the setting that lets Actions create pull requests.
name: Update

on:
  schedule:
    - cron: "47 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency: update

jobs:
  # This job runs upstream's code, so it has no right to write.
  update:
    runs-on: windows-2022
    timeout-minutes: 360
    strategy:
      fail-fast: false
      matrix:
        source: [zluda, rocm, optiscaler]
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: ./.github/actions/full-tools
        with:
          hip-sdk-url: ${{ vars.HIP_SDK_URL }}
          hip-sdk-sha256: ${{ vars.HIP_SDK_SHA256 }}
      - name: Update
        shell: pwsh
        env:
          SOURCE: ${{ matrix.source }}
        run: |
          $PSNativeCommandUseErrorActionPreference = $true
          & $env:VS_SHELL -Arch amd64 -HostArch amd64 -SkipAutomaticLocation
          $out = (New-Item -ItemType Directory "$env:RUNNER_TEMP\update").FullName
          try {
            .\target\release\d4r-forge.exe update $env:SOURCE --request "$out\request.md"
          } finally {
            if (Test-Path "$out\request.md") { Copy-Item "$out\request.md" $env:GITHUB_STEP_SUMMARY }
          }
          git add --all manifest.toml patches overlay
          git diff --cached --binary "--output=$out\update.patch"
      - uses: actions/upload-artifact@v4
        with:
          name: update-${{ matrix.source }}
          path: ${{ runner.temp }}/update
          if-no-files-found: error

  request:
    needs: update
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          pattern: update-*
          path: ${{ runner.temp }}/updates
      - name: Open or refresh a pull request for each source that has moved
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          git config user.name 'github-actions[bot]'
          git config user.email '41898282+github-actions[bot]@users.noreply.github.com'
          for source in zluda rocm optiscaler; do
            scripts/request-update "update/$source" "$RUNNER_TEMP/updates/update-$source" || failed=1
          done
          exit "${failed:-0}"
