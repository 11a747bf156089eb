//! The search over a folder.

use std::path::Path;

use anyhow::Result;

use super::Context;
use crate::report::Triage;

/// Takes its options from `context.settings.bisect`, whose paths are relative to the working directory.
pub(crate) async fn run(context: &Context, directory: &Path) -> Result<Triage> {
    todo!()
}
