//! Patterns, decoding and redaction.

mod decode;
pub(crate) mod harmless;
mod known;
pub(crate) mod pattern;
pub(crate) mod redact;
mod stand_in;
pub(crate) mod words;

pub(crate) use self::decode::decode;
pub(crate) use self::known::{Redactor, is_distinctive};
pub(crate) use self::pattern::{ascii_pattern, compile_ascii, pattern};
pub(crate) use self::redact::redact;
pub(crate) use self::stand_in::StandIns;
