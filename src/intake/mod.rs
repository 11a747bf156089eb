//! Report text to a [`Reading`].

mod reading;

pub(crate) use self::reading::*;

/// A first line `# ...` is the title. Secrets are gone from everything in the result.
pub(crate) fn read(text: &str) -> Reading {
    todo!()
}
