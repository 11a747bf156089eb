//! Runs other programs with no network.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::release::stored_content;

/// Waits for a program to run in `folder`. That has no network, and can write only in `top`.
pub(crate) fn sandboxed(top: &Path, folder: &str) -> Command {
    let stored = stored_content("bwrap").map(|it| it.join("bin/bwrap"));
    let mut command = Command::new(stored.unwrap_or(PathBuf::from("bwrap")));
    let options = "--unshare-all --clearenv --ro-bind / / --dev /dev --tmpfs /dev/shm \
        --setenv TMPDIR /dev/shm --setenv HOME /dev/shm --setenv CHECKPOINT_DISABLE 1 --bind";
    command
        .args(options.split(' '))
        .args([top, top])
        .arg("--chdir")
        .arg(top.join(folder));
    command
}
