# shellcheck shell=bash disable=SC2034
# What each script needs. A row of a package list is "DEBIAN-PACKAGE PROOF". The proof that it is there is a command,
# a shared library or an absolute path, so a program that was installed another way counts too.
# A tool is a folder under $TOOLS, with a row in TOOL_TITLES and an install_NAME function in tools.sh.

# For any Rust program.
BASE_PACKAGES=(
    "ca-certificates /etc/ssl/certs/ca-certificates.crt"
    "gcc cc"
    "libc6-dev /usr/include/stdio.h"
    "git git"
)
MINGW_PACKAGES=("gcc-mingw-w64-x86-64-win32 x86_64-w64-mingw32-gcc")
CLANG_PACKAGES=("clang-22 clang-22" "lld-22 ld.lld-22")
BUILD_PACKAGES=("${MINGW_PACKAGES[@]}" "${CLANG_PACKAGES[@]}" "glslang-tools glslangValidator")

# The forge's tests make real DLLs, code objects and shaders for the checks before a release.
FORGE_PACKAGES=(
    "${BUILD_PACKAGES[@]}"
    "git-lfs git-lfs"
    "xz-utils xz"
    "bzip2 bzip2"
    "zstd zstd"
    "zip zip"
    "unzip unzip"
    "minisign minisign"
    # For nginx.
    "libpcre2-8-0 libpcre2-8.so.0"
    "libssl3 libssl.so.3"
)
FORGE_TOOLS=(cyclonedx nginx)

KERNELS_PACKAGES=("${CLANG_PACKAGES[@]}" "llvm-22 llvm-objdump-22")

# For every tool that comes from another Debian suite.
SUITE_PACKAGES=("debian-archive-keyring /usr/share/keyrings/debian-archive-keyring.gpg")

WINE_PACKAGES=(
    "patchelf patchelf"
    "libfontconfig1 libfontconfig.so.1"
    "libfreetype6 libfreetype.so.6"
    "libunwind8 libunwind.so.8"
    "libxext6 libXext.so.6"
    # For D3D12: a Vulkan driver that runs on the CPU, and a display.
    "libvulkan1 libvulkan.so.1"
    "mesa-vulkan-drivers libvulkan_lvp.so"
    "xvfb Xvfb"
)

# Besides what the build and Wine need.
RUNTIME_PACKAGES=(
    "llvm-22 llvm-objdump-22"
    # For the C++ in overlay/.
    "g++-mingw-w64-x86-64-win32 x86_64-w64-mingw32-g++"
    # For NVIDIA's tools, which it publishes as wheels.
    "python3-pip pip3"
    "unzip unzip"
)
RUNTIME_TOOLS=(hip cuda ockl)

BENCH_PACKAGES=("time /usr/bin/time")

# For scripts/compare-debian and scripts/update-debian.
DEBIAN_PACKAGES=("${SUITE_PACKAGES[@]}" "dpkg-dev dpkg-source" "make make" "libattr1-dev /usr/include/attr/libattr.h")

# For scripts/audit-picture.
PICTURE_PACKAGES=("chromium chromium" "fonts-dejavu-core /usr/share/fonts/truetype/dejavu/DejaVuSans.ttf")

LINT_PACKAGES=(
    "shellcheck shellcheck"
    "pyflakes3 pyflakes3"
    "mypy /usr/bin/mypy"
    "clang-format-22 clang-format-22"
)
# "RUSTUP-COMPONENT DEBIAN-PACKAGE CARGO-SUBCOMMAND"
LINT_COMPONENTS=(
    "rustfmt rustfmt-web fmt"
    "clippy rust-web-clippy clippy"
)
