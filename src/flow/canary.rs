//! Whether newer providers are safe.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;

use super::Context;
use crate::report::{Canary, CanaryMemory, Shard};

#[derive(Debug, Default)]
pub(crate) struct Request {
    pub(crate) directory: PathBuf,
    pub(crate) shard: Option<Shard>,
    /// From each provider's issue, open or closed.
    pub(crate) remembered: BTreeMap<String, CanaryMemory>,
}

pub(crate) async fn run(context: &Context, request: &Request) -> Result<Canary> {
    todo!()
}
