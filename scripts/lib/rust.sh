# shellcheck shell=bash disable=SC2034
# The Rust toolchain and its standard library for Windows. The plan_ functions add to the plan in setup.sh.

# A login that has not read rustup's profile line yet.
if ! have cargo && [[ -x ${CARGO_HOME:-$HOME/.cargo}/bin/cargo ]]; then
    PATH=${CARGO_HOME:-$HOME/.cargo}/bin:$PATH
fi

# Its dlltool lets rustc build for Windows in a path with a space.
PATH=$PWD/scripts/lib/bin:$PATH

rust_version() { rustc -V | cut -d' ' -f2; }
least_rust_version() { sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml; }

have_new_rust() {
    have cargo && rustc -V &>/dev/null && printf '%s\n' "$(least_rust_version)" "$(rust_version)" | sort -CV
}

require_new_rust() {
    have_new_rust || die "the cargo and rustc on PATH are not Rust $(least_rust_version) or later" \
        "run \`rustup default stable && rustup update\`, or put a newer toolchain first on PATH"
}

windows_libdir() { rustc --print target-libdir --target "$WINDOWS"; }
# A compiler upgrade leaves a library that was built here behind, and the new compiler cannot read it.
is_windows_std_stale() { [[ -e $(windows_libdir)/.built-by && $(<"$(windows_libdir)/.built-by") != "$(rustc -V)" ]]; }
have_windows_std() { compgen -G "$(windows_libdir)/libstd-*.rlib" >/dev/null && ! is_windows_std_stale; }
own_rust_source() { echo "$(rustc --print sysroot)/lib/rustlib/src/rust"; }

plan_rust() {
    if have rustup; then
        require_new_rust
    elif ! have_new_rust; then
        # Debian 12's `cargo` is too old; it keeps a current Rust under this name.
        plan_package cargo-web
    fi
}

plan_windows_std() {
    have_new_rust && have_windows_std && return
    windows_std=missing
    # Debian's Rust has no Windows target, so that is built from its sources.
    if ! have_new_rust || [[ $(rustc --print sysroot) == /usr && ! -d $(own_rust_source) ]]; then
        plan_package rust-web-src
    fi
}

plan_components() {
    local row component package subcommand
    for row; do
        read -r component package subcommand <<<"$row"
        cargo "$subcommand" --version &>/dev/null && continue
        if have rustup; then components+=("$component"); else packages+=("$package"); fi
    done
}

install_windows_std() {
    if have rustup; then
        if is_windows_std_stale; then rm -r "$(windows_libdir)"; fi
        if rustup target add "$WINDOWS" && have_windows_std; then return; fi
    fi

    local work=$TOOLS/windows-std libdir run=()
    libdir=$(windows_libdir)
    if [[ ! -w $(rustc --print sysroot)/lib/rustlib ]]; then
        can_be_root || die "installing into $libdir needs root or sudo" "or use a toolchain from rustup"
        run=(as_root)
    fi
    say "Building Rust's standard library for $WINDOWS from source, into $libdir (about a minute)."
    mkdir -p "$TOOLS"
    (
        flock 9
        have_windows_std && exit
        rm -rf "$work"
        mkdir -p "$work"
        copy_rust_source "$work"
        build_windows_std "$work"
        # The rename is the last step, so the toolchain never holds half a library.
        "${run[@]}" rm -rf "$libdir" "$libdir.new"
        "${run[@]}" mkdir -p "${libdir%/*}"
        "${run[@]}" cp -r "$work/lib" "$libdir.new"
        "${run[@]}" mv "$libdir.new" "$libdir"
        rm -rf "$work"
    ) 9>"$work.lock"
}

# Leaves this very compiler's library sources in $1/rust/library.
copy_rust_source() {
    local source
    source=$(own_rust_source)
    if [[ ! -d $source/library ]]; then
        have micromamba || die "the sources of Rust $(rust_version) are missing" \
            "run \`rustup component add rust-src\`, or install micromamba, which gets them from conda-forge"
        micromamba create -qy -p "$1/conda" --override-channels -c conda-forge --no-deps "rust-src=$(rust_version)"
        source=$1/conda/lib/rustlib/src/rust
    fi
    mkdir "$1/rust"
    cp -rL "$source/library" "$1/rust/"
}

# Builds $1/rust/library into $1/lib. Only the names of dlltool's symbols hold a path, and the forge strips those.
build_windows_std() (
    local library=$1/rust/library object
    local remap=("--remap-path-prefix=${CARGO_HOME:-$HOME/.cargo}=/cargo" "--remap-path-prefix=$1=")
    local flags=(-Zforce-unstable-if-unmarked -Cembed-bitcode=yes "${remap[@]}")
    export RUSTC_BOOTSTRAP=1 __CARGO_DEFAULT_LIB_METADATA=windows
    CARGO_ENCODED_RUSTFLAGS=$(IFS=$'\x1f' && echo "${flags[*]}") \
        cargo build --quiet --release --target "$WINDOWS" --target-dir "$1/target" --features backtrace \
        --manifest-path "$library/sysroot/Cargo.toml"
    mkdir "$1/lib"
    rustc -V >"$1/lib/.built-by"
    cp "$1/target/$WINDOWS/release/deps/"*.{rlib,rmeta} "$1/lib"
    for object in rsbegin rsend; do
        rustc --target "$WINDOWS" --emit=obj "${remap[@]}" -o "$1/lib/$object.o" "$library/rtstartup/$object.rs"
    done
)
