//! Patterns, decoding and redaction.

mod decode;
pub(crate) mod harmless;
mod known;
pub(crate) mod pattern;
pub(crate) mod redact;

pub(crate) use self::decode::decode;
pub(crate) use self::known::Redactor;
pub(crate) use self::pattern::{ascii_pattern, compile_ascii, pattern};
pub(crate) use self::redact::redact;
