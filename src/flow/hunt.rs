//! Runs the probes that a search asks for.

use anyhow::Result;

use super::Context;
use crate::release::{EngineKind, Subject, Version};
use crate::report::{Bisection, Outcome};

pub(super) struct Hunt {
    pub(super) engine: EngineKind,
    pub(super) subject: Subject,
    /// The releases that may be tried, oldest first.
    pub(super) versions: Vec<Version>,
    /// Seen to fail.
    pub(super) bad: Version,
    /// Said to pass; it is checked.
    pub(super) good: Option<Version>,
}

#[derive(Clone, Debug)]
pub(super) struct Judgement {
    pub(super) outcome: Outcome,
    /// Why it was skipped, or how it differs.
    pub(super) note: Option<String>,
}

/// `judge` gets a release and the attempt number to pass to [`crate::lab::Lab::probe`].
pub(super) async fn hunt(
    context: &Context,
    hunt: &Hunt,
    judge: impl AsyncFn(Version, usize) -> Result<Judgement>,
) -> Result<Bisection> {
    todo!()
}
