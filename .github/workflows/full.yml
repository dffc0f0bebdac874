# Builds the `full` profile. It needs the repository variables HIP_SDK_URL and HIP_SDK_SHA256.
name: Full build

on:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  full:
    # The image with Visual Studio 2022, which OptiScaler needs.
    runs-on: windows-2022
    timeout-minutes: 360
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: ./.github/actions/full-tools
        with:
          hip-sdk-url: ${{ vars.HIP_SDK_URL }}
          hip-sdk-sha256: ${{ vars.HIP_SDK_SHA256 }}
      - name: Build
        shell: pwsh
        run: |
          & $env:VS_SHELL -Arch amd64 -HostArch amd64 -SkipAutomaticLocation
          .\target\release\d4r-forge.exe build --profile full
      - uses: actions/upload-artifact@v4
        with:
          name: d4r-full
          path: dist/full
          if-no-files-found: error
