//! A start from Explorer, which gives the program a console of its own and closes it as the program ends.

use std::io::{self, Write};
use std::path::PathBuf;

/// A double click, or a game that was dropped on the program.
pub struct Start {
    pub dropped: Option<PathBuf>,
}

/// A shell would share the console.
#[cfg(windows)]
fn is_alone_in_console() -> bool {
    // SAFETY: the list is writable.
    unsafe { windows::Win32::System::Console::GetConsoleProcessList(&mut [0; 2]) == 1 }
}

#[cfg(not(windows))]
fn is_alone_in_console() -> bool {
    false
}

pub fn start() -> Option<Start> {
    let dropped = match &Vec::from_iter(std::env::args_os().skip(1).map(PathBuf::from))[..] {
        [] => None,
        [path] if path.is_absolute() => Some(path.clone()),
        _ => return None,
    };
    is_alone_in_console().then_some(Start { dropped })
}

/// Waits for Enter when it is dropped.
pub struct OpenWindow;

impl Drop for OpenWindow {
    fn drop(&mut self) {
        let _ = write!(io::stdout(), "\nPress Enter to close this window.").and_then(|()| io::stdout().flush());
        let _ = io::stdin().read_line(&mut String::new());
    }
}
