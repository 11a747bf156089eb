//! The one record of what is secret. Reports, logs and errors all pass it on their way out.

use std::sync::{LazyLock, Mutex, MutexGuard};

use super::lock;
use crate::text::Redactor;

static KNOWN: LazyLock<Mutex<Redactor>> = LazyLock::new(Mutex::default);

/// Before anything runs that could print one.
pub(crate) fn declare(secrets: Redactor) {
    known().extend(secrets);
}

/// Those of every configuration so far, since one root's secret may turn up in another's error.
pub(crate) fn known() -> MutexGuard<'static, Redactor> {
    lock(&KNOWN)
}
