# shellcheck shell=bash
# Finds what a script lacks, says so, and installs it. Run from the repository's root.

source scripts/lib/common.sh
source scripts/lib/needs.sh
source scripts/lib/rust.sh
source scripts/lib/tools.sh

# The plan: only what is missing.
packages=()
components=()
tools=()
windows_std=

is_present() {
    case $1 in
        /*) [[ -e $1 ]] ;;
        *.so | *.so.*) have_library "$1" ;;
        *) have "$1" ;;
    esac
}

plan_package() { [[ " ${packages[*]} " == *" $1 "* ]] || packages+=("$1"); }

plan_packages() {
    local row
    for row; do is_present "${row#* }" || plan_package "${row%% *}"; done
}

plan_tools() {
    local name
    plan_packages "${SUITE_PACKAGES[@]}"
    for name; do have_tool "$name" || [[ " ${tools[*]} " == *" $name "* ]] || tools+=("$name"); done
}

# plan PURPOSE...
plan() {
    local purpose
    for purpose; do
        case $purpose in
            rust) plan_packages "${BASE_PACKAGES[@]}" && plan_rust ;;
            windows) plan_packages "${MINGW_PACKAGES[@]}" && plan_windows_std ;;
            wine) plan_packages "${WINE_PACKAGES[@]}" && plan_tools wine ;;
            build) plan_packages "${BUILD_PACKAGES[@]}" && plan windows ;;
            forge) plan_packages "${FORGE_PACKAGES[@]}" && plan_tools "${FORGE_TOOLS[@]}" ;;
            kernels) plan_packages "${KERNELS_PACKAGES[@]}" ;;
            runtime) plan build wine && plan_packages "${RUNTIME_PACKAGES[@]}" && plan_tools "${RUNTIME_TOOLS[@]}" ;;
            test) plan forge runtime kernels ;;
            bench) plan_packages "${BENCH_PACKAGES[@]}" ;;
            debian) plan_packages "${DEBIAN_PACKAGES[@]}" ;;
            picture) plan_packages "${PICTURE_PACKAGES[@]}" ;;
            lint) plan_packages "${LINT_PACKAGES[@]}" && plan_components "${LINT_COMPONENTS[@]}" ;;
            *) die "set_up knows no purpose \`$purpose\`" ;;
        esac
    done
}

print_plan() {
    local name
    ((${#packages[@]} == 0)) || say "  Debian packages: ${packages[*]}"
    ((${#components[@]} == 0)) || say "  rustup components: ${components[*]}"
    [[ -z $windows_std ]] || say "  Rust's standard library for $WINDOWS"
    for name in "${tools[@]}"; do say "  ${TOOL_TITLES[$name]}, into $TOOLS/$name"; done
}

# Stops before anything is installed, unless all of the plan can be.
check_rights() {
    local hint="as root, run \`apt-get update && apt-get install ${packages[*]}\`, then run this again"
    if ((${#packages[@]} + ${#tools[@]} > 0)) && ! have apt-get; then
        die "the above is missing, and there is no apt-get to install it" \
            "install it by other means (docs/contributors/development.md), or use Debian 12"
    elif ((${#packages[@]} > 0)) && ! can_be_root; then
        die "the above is missing, and installing it needs root or sudo" "$hint"
    fi
}

install_packages() {
    # One unreachable third-party source fails the update, yet Debian's own lists may be fine.
    as_root apt-get update -qq || say "warning: apt-get update failed; trying the lists that there are"
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends --no-remove \
        -o DPkg::Lock::Timeout=300 "${packages[@]}" >&2 ||
        die "apt-get could not install ${packages[*]}" \
            "this script never removes a package; if one conflicts, remove it yourself and run this again"
    hash -r
}

# set_up PURPOSE...: Rust, and what the purposes in `plan` need.
set_up() {
    local name
    plan rust "$@"
    [[ -n ${packages[*]}${components[*]}$windows_std${tools[*]} ]] || return 0

    say "Missing, and to be installed:"
    print_plan
    check_rights
    if ((${#packages[@]} > 0)); then install_packages; fi
    require_new_rust
    if ((${#components[@]} > 0)); then rustup component add "${components[@]}"; fi
    if [[ -n $windows_std ]]; then install_windows_std; fi
    for name in "${tools[@]}"; do install_tool "$name"; done
}
