# shellcheck shell=bash
# Tools that are unpacked from Debian suites or from wheels into $TOOLS, and not installed. Nothing here needs root.

declare -rA TOOL_TITLES=(
    [wine]="Wine 10 from Debian 13"
    [cyclonedx]="CycloneDX's JSON schemas from Debian 13"
    [nginx]="nginx from Debian 12, with no service"
    [cuda]="NVIDIA's ptxas, fatbinary and cuda.h from its wheels"
    [ockl]="AMD's device library from Debian 13"
    [hip]="AMD's HIP runtime and headers from Debian unstable"
)

have_tool() { [[ -e $TOOLS/$1/.complete ]]; }

# A tool holds its own absolute paths, so it is built in place. The mark comes last: without it, all is redone.
install_tool() {
    mkdir -p "$TOOLS"
    (
        flock 9
        have_tool "$1" && exit
        say "Installing ${TOOL_TITLES[$1]}."
        rm -rf "${TOOLS:?}/$1"
        mkdir "$TOOLS/$1"
        "install_$1" "$TOOLS/$1" 9>&-
        touch "$TOOLS/$1/.complete"
    ) 9>"$TOOLS/$1.lock"
}

# The Debian archive that this machine uses. apt reads its own sources, so both of their formats work.
# shellcheck disable=SC2016
debian_mirror() {
    local uri list=(apt-get indextargets --format '$(REPO_URI)')
    for uri in ${D4R_DEBIAN_MIRROR:-} $("${list[@]}" 'Origin: Debian' 'Label: Debian'); do
        [[ $uri == cdrom:* ]] || { echo "$uri" && return; }
    done
    # Before the first `apt-get update` there are no labels to go by.
    for uri in $("${list[@]}" --no-release-info 'Release: bookworm' 'Component: main'); do
        [[ $uri == */debian/ || $uri == */debian.list/ ]] && echo "$uri" && return
    done
    die "apt's sources name no Debian mirror" "set D4R_DEBIAN_MIRROR to one"
}

# open_suite DIR SUITE [deb-src]: gives DIR an apt state of its own, in which nothing is installed.
open_suite() {
    local state=$1/apt mirror
    mirror=$(debian_mirror)
    mkdir -p "$state"/{lists,archives}/partial "$state/none"
    : >"$state/status"
    echo "${3:-deb} [arch=amd64 target=Packages,Sources signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]" \
        "$mirror $2 main" >"$state/sources.list"
    cat >"$state/apt.conf" <<CONF
Dir::Etc { SourceList "$state/sources.list"; SourceParts "$state/none"; };
Dir::Etc { Preferences "$state/none/preferences"; PreferencesParts "$state/none"; };
Dir::State { Lists "$state/lists"; status "$state/status"; extended_states "$state/extended"; };
Dir::Cache "$state";
APT::Default-Release "";
#clear APT::Update;
CONF
    suite_apt "$1" apt-get -qq update --error-on=any
}

# suite_apt DIR PROGRAM ARGUMENT...; downloads land in DIR/apt/archives.
suite_apt() { (cd "$1/apt/archives" && "$2" -c "$1/apt/apt.conf" "${@:3}"); }

unpack_suite() {
    local deb
    for deb in "$1"/apt/archives/*.deb; do dpkg-deb -x "$deb" "$1"; done
    rm -r "$1/apt"
}

install_wine() {
    local lib=$1/usr/lib/x86_64-linux-gnu bin=$1/usr/lib/wine zlib=$1/usr/x86_64-w64-mingw32/lib/zlib1.dll program
    open_suite "$1" trixie
    suite_apt "$1" apt-get -qq download wine64 libwine libc6 libz-mingw-w64
    unpack_suite "$1"
    # These need the newer C library that lies beside them.
    for program in wine64 wineserver64; do
        patchelf --set-interpreter "$lib/ld-linux-x86-64.so.2" "$bin/$program"
        patchelf --force-rpath --set-rpath "$lib" "$bin/$program"
        ln -sf "$program" "$bin/${program%64}"
    done
    ln -sfn . "$1/usr/share/wine/wine"
    # libwine's install script marks zlib as one of Wine's own DLLs, in the DOS stub.
    { head -c64 "$zlib" && printf 'Wine builtin DLL' && head -c16 /dev/zero && tail -c+97 "$zlib"; } \
        >"$lib/wine/x86_64-windows/zlib1.dll"
    scripts/wine --create-prefix
}

# Leaves a HIP root with lib/ and include/. Its libraries need the loader in lib/, too.
install_hip() {
    local runtime
    open_suite "$1" sid
    # The runtime's package name carries its major version, which moves in unstable.
    runtime=$(suite_apt "$1" apt-cache depends libamdhip64-dev | grep -o 'libamdhip64-[0-9]\+' | sort -u)
    suite_apt "$1" apt-get -qq -y install --download-only --no-install-recommends "$runtime"
    suite_apt "$1" apt-get -qq download libamdhip64-dev
    unpack_suite "$1"
    ln -s usr/lib/x86_64-linux-gnu "$1/lib"
    ln -s usr/include "$1/include"
}

# Only the schemas that this library carries are used.
install_cyclonedx() {
    open_suite "$1" trixie
    suite_apt "$1" apt-get -qq download python3-cyclonedx-lib
    unpack_suite "$1"
    ln -s usr/lib/python3/dist-packages/cyclonedx/schema/_res "$1/schema"
}

# Only unpacked, as installing the package would start a server on port 80. Leaves usr/sbin/nginx.
install_nginx() {
    open_suite "$1" bookworm
    suite_apt "$1" apt-get -qq download nginx
    unpack_suite "$1"
}

# Leaves bin/ptxas, bin/fatbinary and include/cuda.h. pip takes the wheels from the index that it is set up for.
install_cuda() {
    pip3 download --quiet --disable-pip-version-check --no-deps --only-binary :all: --require-hashes \
        --requirement scripts/lib/cuda-wheels.txt --dest "$1/wheels"
    unzip -qj "$1"/wheels/nvidia_cuda_nvcc-*.whl '*/bin/ptxas' '*/bin/fatbinary' -d "$1/bin"
    unzip -qj "$1"/wheels/nvidia_cuda_runtime-*.whl '*/include/cuda.h' -d "$1/include"
    rm -r "$1/wheels"
}

# Leaves bitcode/, with ockl.bc and the control libraries.
install_ockl() {
    local package
    open_suite "$1" trixie
    package=$(suite_apt "$1" apt-cache pkgnames rocm-device-libs | sort -V | tail -n1)
    suite_apt "$1" apt-get -qq download "$package"
    unpack_suite "$1"
    ln -s "$(find "$1/usr" -name ockl.bc -printf %h -quit)" "$1/bitcode"
}
