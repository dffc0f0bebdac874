//! Compiles `caller.cpp` with Clang, which lays out vtables as MSVC does.

use std::env;
use std::path::PathBuf;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=caller.cpp");
    if env::var_os("CARGO_CFG_WINDOWS").is_none() {
        return;
    }
    let dll = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it")).join("caller.dll");
    let flags = "--target=x86_64-pc-windows-msvc -std=c++17 -O1 -Wall -Werror -fno-rtti -fno-exceptions \
        -fno-stack-protector -shared -nostdlib -fuse-ld=lld-link -Wl,/noentry caller.cpp -o";
    let status = Command::new("clang-22").args(flags.split_whitespace()).arg(dll).status();
    assert!(status.expect("scripts/test installs clang-22").success(), "caller.cpp does not compile");
}
