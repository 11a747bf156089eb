//! Arguments, dispatch and exit statuses.

use std::process::ExitCode;

/// Runs the command line of this process.
pub fn run() -> ExitCode {
    if std::env::args().nth(1).as_deref() == Some("worker") {
        return crate::probe::worker::main();
    }
    todo!()
}
