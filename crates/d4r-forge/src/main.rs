//! The `d4r-forge` command.

// Linked in, this takes the place of the system's zlib under libgit2, where unpacking is a third of a checkout.
#[cfg(target_os = "linux")]
use libz_rs_sys as _;

fn main() -> std::process::ExitCode {
    d4r_forge::cli::main()
}
