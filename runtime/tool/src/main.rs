//! The `d4r` command. Everything is in the library.

fn main() -> std::process::ExitCode {
    d4r_tool::cli::main()
}
