//! The process that a sandbox starts.

use std::process::ExitCode;

pub(crate) fn main() -> ExitCode {
    todo!()
}
