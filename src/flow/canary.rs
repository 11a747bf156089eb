//! Whether newer providers are safe.

use std::path::PathBuf;

use anyhow::Result;

use super::Context;
use crate::report::{Canary, Shard};

#[derive(Debug, Default)]
pub(crate) struct Request {
    pub(crate) directory: PathBuf,
    pub(crate) shard: Option<Shard>,
}

pub(crate) async fn run(context: &Context, request: &Request) -> Result<Canary> {
    todo!()
}
