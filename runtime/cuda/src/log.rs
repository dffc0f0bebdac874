//! `d4r_cuda.log`.

use std::sync::LazyLock;

use d4r_dll::Log;

pub static LOG: LazyLock<Log> = LazyLock::new(|| Log::from_env("cuda"));
