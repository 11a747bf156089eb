//! This machine's files, processes and terminal.

pub(crate) mod input;
pub(crate) mod names;
pub(crate) mod process_group;
pub(crate) mod progress;
pub(crate) mod secrets;
pub(crate) mod stop;

use std::path::PathBuf;

/// Shared state stays usable after one task panics.
pub(crate) fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex
        .lock()
        .unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// Relative folders are left out: they would find programs in the checkout.
pub(crate) fn on_path(name: &str) -> Vec<PathBuf> {
    let found = which::which_all_global(name).into_iter().flatten();
    found.filter(|path| path.is_absolute()).collect()
}
