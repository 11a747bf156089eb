//! Errors and panics in the text that an engine prints for people.

use super::{Diagnostic, Panic};

#[derive(Debug, Default)]
pub(crate) struct Printed {
    pub(crate) diagnostics: Vec<Diagnostic>,
    pub(crate) panics: Vec<Panic>,
}

/// Knows the frames of every era, and bare Go stack traces.
pub(crate) fn read_printed(text: &str) -> Printed {
    todo!()
}
