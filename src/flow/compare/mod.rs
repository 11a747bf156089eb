//! Builds one configuration, puts another on top, and reports the difference.
//!
//! `check` compares two commits, and `canary` and `release-check` two sets of releases.

mod bisect;
mod layers;
mod plan_run;
mod run;
mod sides;

use anyhow::Result;

pub(super) use self::bisect::bisect;
pub(super) use self::layers::emulate;
pub(super) use self::run::outputs;
pub(super) use self::sides::{pair, prepare};
use super::Context;
use crate::verdict::comparison::{Comparison, ComparisonInput};

pub(super) async fn compare(context: &Context, pair: &ComparisonInput) -> Result<Comparison> {
    pair.require_modules()?;
    layers::compare(context, pair, 0).await
}
