# shellcheck shell=bash
# What the trials on Debian's source packages share.

# Sets D4R_FORGE, and `work` to a temporary folder, which also holds the forge's cache.
start_trial() {
    set_up debian
    if [[ -z ${D4R_FORGE:-} ]]; then
        cargo build --release --locked --quiet -p d4r-forge
        D4R_FORGE=$(realpath "${CARGO_TARGET_DIR:-target}/release/d4r-forge")
    fi
    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
    export D4R_FORGE_CACHE=$work/cache
}

# fetch_package SUITE-DIR FOLDER PACKAGE: downloads a source package into FOLDER, and prints the path of its .dsc file.
fetch_package() {
    local files said
    files=$(mktemp -d "$work/download.XXXXXX")
    said=$(cd "$files" && apt-get -c "$1/apt/apt.conf" -qq source --download-only --only-source -- "$3" 2>&1) ||
        die "cannot fetch $3: $said"
    echo "$2/$(basename "$files"/*.dsc)"
    mv "$files"/* "$2"
}

# Each entry outside debian/ with its kind, whether it is executable, and a link's target; then each file's hash.
listing() (
    cd "$1" || exit
    local outside=(\( -path ./debian -o -path ./.pc -o -path ./.git \) -prune -o)
    find . "${outside[@]}" \( -type f -perm -u+x -printf 'x %p\n' -o -printf '%y %p %l\n' \) | LC_ALL=C sort
    find . "${outside[@]}" -type f -exec sha256sum {} + | LC_ALL=C sort
)
