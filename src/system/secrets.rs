//! The secrets of every configuration so far, for the log, which belongs to no one of them.

use std::sync::{LazyLock, Mutex};

use super::lock;
use crate::text::Redactor;

static KNOWN: LazyLock<Mutex<Redactor>> = LazyLock::new(Mutex::default);

/// Before anything runs that could print one.
pub(crate) fn keep_out_of_the_log(secrets: &Redactor) {
    lock(&KNOWN).extend(secrets);
}

pub(crate) fn without_secrets(text: &str) -> String {
    lock(&KNOWN).redact(text)
}
