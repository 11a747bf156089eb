//! The error that blames the arguments or the input, and not tfsleuth.

/// Anywhere in an error's chain, this makes the exit status 2. Every other error gives 3.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct BadInput(String);

pub(crate) fn bad_input(message: impl Into<String>) -> anyhow::Error {
    BadInput(message.into()).into()
}
