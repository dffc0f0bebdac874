# shellcheck shell=bash
# A stand-in apt-get: installing a package makes its proof from needs.sh appear.
echo "+ apt-get $*" >&2
[[ $1 == install ]] || exit 0
source scripts/lib/needs.sh
for row in "${BUILD_PACKAGES[@]}" "${TEST_PACKAGES[@]}" "${LINT_PACKAGES[@]}"; do
    [[ " $* " == *" ${row%% *} "* ]] || continue
    case ${row#* } in
        /*) ;;
        *.so | *.so.*) printf '\t%s (libc6,x86-64)\n' "${row#* }" >>~/libraries ;;
        *) ln -s true ~/bin/"${row#* }" ;;
    esac
done
if [[ " $* " == *" cargo-web "* ]]; then ln -sf ~/available/{cargo,rustc} ~/bin; fi
if [[ " $* " == *" rust-web-src "* ]]; then mkdir -p ~/sysroot/lib/rustlib/src/rust/library; fi
