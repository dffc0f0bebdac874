# shellcheck shell=bash
# A stand-in apt-get: installing a package makes its proof from needs.sh appear.
echo "+ apt-get $*" >&2
[[ $1 == install ]] || exit 0
source scripts/lib/needs.sh
rows=()
for list in $(compgen -A arrayvar -X '!*_PACKAGES'); do
    list+='[@]'
    rows+=("${!list}")
done
for row in "${rows[@]}"; do
    [[ " $* " == *" ${row%% *} "* ]] || continue
    case ${row#* } in
        /*) ;;
        *.so | *.so.*) printf '\t%s (libc6,x86-64)\n' "${row#* }" >>~/libraries ;;
        *) ln -sf true ~/bin/"${row#* }" ;;
    esac
done
if [[ " $* " == *" cargo-web "* ]]; then ln -sf ~/available/{cargo,rustc} ~/bin; fi
if [[ " $* " == *" rust-web-src "* ]]; then mkdir -p ~/sysroot/lib/rustlib/src/rust/library; fi
