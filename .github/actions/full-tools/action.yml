name: Tools of the full build
description: Installs all that the `full` profile needs on Windows, and builds the forge.

inputs:
  hip-sdk-url:
    description: The address of AMD's HIP SDK 7.2 installer, whose licence the repository's owner accepts.
    required: true
  hip-sdk-sha256:
    description: Its hash.
    required: true

runs:
  using: composite
  steps:
    - name: Install the HIP SDK
      shell: pwsh
      env:
        URL: ${{ inputs.hip-sdk-url }}
        SHA256: ${{ inputs.hip-sdk-sha256 }}
      run: |
        if (-not $env:URL -or -not $env:SHA256) { throw 'Set the variables HIP_SDK_URL and HIP_SDK_SHA256.' }
        $installer = "$env:RUNNER_TEMP\hip-sdk.exe"
        Invoke-WebRequest -Uri $env:URL -OutFile $installer
        if ((Get-FileHash $installer).Hash -ne $env:SHA256) { throw 'The installer has another hash.' }
        Start-Process $installer -ArgumentList '-install' -NoNewWindow -Wait
        $sdk = 'C:/Program Files/AMD/ROCm/7.2'
        if (-not (Test-Path "$sdk/bin")) { throw "The installer left nothing in $sdk." }
        "HIP_PATH=$sdk", "CMAKE_PREFIX_PATH=$sdk" >> $env:GITHUB_ENV

    # LLVM's own installer lacks the AMDGPU target. The manifest calls the programs by Debian's names.
    - name: Install Clang 22, glslang, Ninja, DVC and Rust
      shell: pwsh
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

    # A step that builds calls `& $env:VS_SHELL` first. The cache's path is short, because LLVM's build comes close to
    # Windows' limit on paths.
    - name: Build the forge, and find Visual Studio
      shell: pwsh
      run: |
        $PSNativeCommandUseErrorActionPreference = $true
        cargo build --release --locked -p d4r-forge
        $studio = & "${env:ProgramFiles(x86)}\Microsoft Visual Studio\Installer\vswhere.exe" `
          -version '[17,18)' -latest -property installationPath
        "VS_SHELL=$studio\Common7\Tools\Launch-VsDevShell.ps1", 'D4R_FORGE_CACHE=C:\f' >> $env:GITHUB_ENV
