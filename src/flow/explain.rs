//! Why a boundary is where it is: the changelog and the schema.

use super::Context;
use crate::probe::Toolchain;
use crate::release::{ProviderId, Version};
use crate::report::Explanation;

/// Best effort: what cannot be had is left out. `toolchain` gives the engine.
pub(super) async fn explain(
    context: &Context,
    toolchain: &Toolchain,
    provider: &ProviderId,
    last_good: &Version,
    first_bad: &Version,
    types: &[String],
) -> Explanation {
    Explanation::default()
}
