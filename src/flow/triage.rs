//! From a bug report to a verdict.

use std::path::PathBuf;

use anyhow::Result;

use super::Context;
use crate::report::Triage;

#[derive(Debug, Default)]
pub(crate) struct Request {
    pub(crate) text: String,
    /// The file name or URL, for the command that repeats the run.
    pub(crate) origin: String,
    pub(crate) no_run: bool,
    pub(crate) save: Option<PathBuf>,
    /// Options from a `/tfsleuth bisect` comment, which beat what the report says.
    pub(crate) options: crate::settings::BisectSettings,
}

pub(crate) async fn run(context: &Context, request: &Request) -> Result<Triage> {
    todo!()
}
