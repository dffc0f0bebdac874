//! OptiScaler's overlay headers, compiled with MinGW and run under Wine against a stand-in shim.
#![cfg(target_os = "linux")]

use std::fs;
use std::process::Command;

use d4r_harness::{output_of, repository};

#[test]
fn the_headers_pass_their_checks_under_wine() {
    let folder = tempfile::Builder::new().prefix("d4r tést ").tempdir().unwrap();
    let sources = repository().join("testkit/suites/overlays/tests/optiscaler");
    let compile = |source: &str, output: &str, flags: &[&str]| {
        let output = folder.path().join(output);
        fs::create_dir_all(output.parent().unwrap()).unwrap();
        let mut command = Command::new("x86_64-w64-mingw32-g++");
        command.args(["-std=c++20", "-Wall", "-Wextra", "-Werror", "-static", "-s", "-I"]);
        command.arg(repository().join("overlay/optiscaler/OptiScaler"));
        output_of(command.arg(sources.join(source)).arg("-o").arg(output).args(flags));
    };
    compile("shim.cpp", "shim/_nvngx.dll", &["-shared", "-DVERSION=1"]);
    compile("shim.cpp", "newer/_nvngx.dll", &["-shared", "-DVERSION=2"]);
    compile("shim.cpp", "unmarked/_nvngx.dll", &["-shared"]);
    compile("checks.cpp", "checks.exe", &["-ldxgi"]);
    let printed = output_of(Command::new(repository().join("scripts/wine")).arg(folder.path().join("checks.exe")));
    assert_eq!(printed.trim(), "every check passed");
}
