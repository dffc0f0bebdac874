# shellcheck shell=bash
# A stand-in rustc, whose toolchain is in ~/sysroot.
case $* in
    -V) echo "rustc 1.200.0 (stand-in)" ;;
    "--print sysroot") echo ~/sysroot ;;
    "--print target-libdir"*) echo ~/sysroot/lib/rustlib/"$4"/lib ;;
    *" -o "*) touch "${@: -2:1}" ;;
esac
