//! What a change does to infrastructure built from the base commit.

use std::path::PathBuf;

use anyhow::Result;

use super::Context;
use crate::report::{Check, Shard};

#[derive(Debug, Default)]
pub(crate) struct Request {
    pub(crate) directory: PathBuf,
    pub(crate) base: Option<String>,
    /// The commit to name in the report, if not `HEAD`: a pull request is checked out as a merge.
    pub(crate) commit: Option<String>,
    pub(crate) shard: Option<Shard>,
    pub(crate) deletions_accepted: bool,
}

pub(crate) async fn run(context: &Context, request: &Request) -> Result<Check> {
    todo!()
}
