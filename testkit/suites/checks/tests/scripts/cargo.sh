# shellcheck shell=bash
# A stand-in cargo: a build of the standard library leaves its files, unless ~/broken exists.
echo "+ cargo $*" >&2
[[ $* =~ --target-dir\ ([^ ]+) ]] || exit 0
deps=${BASH_REMATCH[1]}/x86_64-pc-windows-gnu/release/deps
mkdir -p "$deps"
touch "$deps"/libstd-0.{rlib,rmeta}
[[ ! -e ~/broken ]]
