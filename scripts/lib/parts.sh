# shellcheck shell=bash disable=SC2034
# The parts of scripts/test. A crate belongs to a part by its folder, so a new crate needs no entry here.

readonly PARTS=(forge runtime kernels)

# part_of FOLDER
part_of() {
    case $1 in
        crates/*) echo forge ;;
        lab/* | runtime/pixel | testkit/suites/checks) echo kernels ;;
        *) echo runtime ;;
    esac
}

# What ships for Windows is tested under Wine too, and so is a crate of the test kit with dependencies for Windows.
runs_under_wine() {
    case $1 in
        crates/* | lab/*) false ;;
        testkit/*) grep -q 'cfg(windows)' "$1/Cargo.toml" ;;
    esac
}

# Prints "NAME FOLDER" for each crate of the workspace.
list_crates() {
    local line folder root
    root=$(pwd -P)
    cargo tree --quiet --locked --workspace --depth 0 --prefix none --format '{p}' | while read -r line; do
        folder=${line#*"($root/"}
        [[ -z $line ]] || echo "${line%% *} ${folder%)}"
    done
}

# select_crates PART...: fills forge_crates, linux_crates and wine_crates with cargo's options.
#
# cargo compiles a dependency again for each set of features that a selection asks of it. So the forge is always
# selected by itself, and the two other parts, which share the simulator, are selected together.
select_crates() {
    local crates name folder part
    forge_crates=() linux_crates=() wine_crates=()
    crates=$(list_crates)
    while read -r name folder; do
        part=$(part_of "$folder")
        if [[ $part == forge ]]; then
            forge_crates+=(-p "$name")
        elif [[ " $* " == *" $part "* ]]; then
            linux_crates+=(-p "$name")
        fi
        if [[ " $* " == *" runtime "* ]] && runs_under_wine "$folder"; then wine_crates+=(-p "$name"); fi
    done <<<"$crates"
}

# Builds the forge that its tests run, without the tests. Naming the examples makes cargo choose the tests' features.
build_debug_forge() {
    cargo build --locked "${forge_crates[@]}" --bins --examples
}
