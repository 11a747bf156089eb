//! Events, authentication and publishing.

use std::path::PathBuf;

use anyhow::Result;

use crate::progress::Progress;
use crate::settings::Settings;

/// `tfsleuth action`. Returns whether a check failed or the canary found a break.
pub(crate) async fn action(progress: Progress) -> Result<bool> {
    todo!()
}

/// `tfsleuth publish`. Returns the same.
pub(crate) async fn publish(reports: &[PathBuf], settings: &Settings) -> Result<bool> {
    todo!()
}

/// The text of an issue, with its title, the reporter's later comments and linked gists.
pub(crate) async fn issue_text(url: &url::Url, settings: &Settings) -> Result<String> {
    todo!()
}
