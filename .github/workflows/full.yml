# Builds the `full` profile. It needs two repository variables: HIP_SDK_URL, the address of AMD's HIP SDK 7.2 installer,
# whose licence the repository's owner accepts, and HIP_SDK_SHA256, its hash.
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
    env:
      # Short, because LLVM's build comes close to Windows' limit on paths.
      D4R_FORGE_CACHE: C:\f
      HIP_PATH: C:/Program Files/AMD/ROCm/7.2
      CMAKE_PREFIX_PATH: C:/Program Files/AMD/ROCm/7.2
    defaults:
      run:
        shell: pwsh
    steps:
      - name: Install the HIP SDK
        env:
          URL: ${{ vars.HIP_SDK_URL }}
          SHA256: ${{ vars.HIP_SDK_SHA256 }}
        run: |
          if (-not $env:URL -or -not $env:SHA256) { throw 'Set the variables HIP_SDK_URL and HIP_SDK_SHA256.' }
          $installer = "$env:RUNNER_TEMP\hip-sdk.exe"
          Invoke-WebRequest -Uri $env:URL -OutFile $installer
          if ((Get-FileHash $installer).Hash -ne $env:SHA256) { throw 'The installer has another hash.' }
          Start-Process $installer -ArgumentList '-install' -NoNewWindow -Wait
          if (-not (Test-Path "$env:HIP_PATH/bin")) { throw "The installer left nothing in $env:HIP_PATH." }

      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      # LLVM's own installer lacks the AMDGPU target. The manifest calls the programs by Debian's names.
      - name: Install Clang 22, glslang, Ninja, DVC and Rust
        run: |
          $PSNativeCommandUseErrorActionPreference = $true
          git config --global core.longpaths true
          & "$env:CONDA\Scripts\conda.exe" create -y -p C:\llvm --override-channels -c conda-forge clang=22 lld=22 glslang
          Copy-Item C:\llvm\Library\bin\clang.exe C:\llvm\Library\bin\clang-22.exe -Force
          Copy-Item C:\llvm\Library\bin\ld.lld.exe C:\llvm\Library\bin\ld.lld-22.exe -Force
          'C:\llvm\Library\bin' >> $env:GITHUB_PATH
          python -m pip install ninja 'dvc[s3]'
          rustup update --no-self-update stable
          rustup target add x86_64-pc-windows-gnu

      - name: Build
        run: |
          $PSNativeCommandUseErrorActionPreference = $true
          $studio = & "${env:ProgramFiles(x86)}\Microsoft Visual Studio\Installer\vswhere.exe" `
            -version '[17,18)' -latest -property installationPath
          & "$studio\Common7\Tools\Launch-VsDevShell.ps1" -Arch amd64 -HostArch amd64 -SkipAutomaticLocation
          cargo build --release --locked -p d4r-forge
          .\target\release\d4r-forge.exe build --profile full

      - uses: actions/upload-artifact@v4
        with:
          name: d4r-full
          path: dist/full
          if-no-files-found: error
