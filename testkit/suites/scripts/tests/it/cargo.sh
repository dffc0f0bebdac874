# shellcheck shell=bash
# A stand-in cargo. Its workspace has one crate in each kind of folder, named after the folder's end. A build of the
# standard library leaves its files, unless ~/broken exists. A run of tests fails if it matches the pattern in ~/failing.
if [[ $1 == tree ]]; then
    for folder in crates/forge lab/sim runtime/api/hip runtime/pixel testkit/suites/{checks,overlays,stock}; do
        printf '%s v0.1.0 (%s)\n\n' "${folder##*/}" "$(pwd -P)/$folder"
    done
    exit
fi
echo "+ cargo $*" >&2
# shellcheck disable=SC2053
if [[ -e ~/failing && $* != *--no-run && $* == $(<~/failing) ]]; then exit 101; fi
if [[ $* == *--ignored* ]]; then echo "test result: ok. ${CAPTURE_TESTS:-1} passed"; fi
while [[ $1 != --target-dir ]]; do shift && (($# > 0)) || exit 0; done
deps=$2/x86_64-pc-windows-gnu/release/deps
mkdir -p "$deps"
touch "$deps"/libstd-0.{rlib,rmeta}
[[ ! -e ~/broken ]]
