//! Finds the release that a break came with.

use anyhow::Result;

use crate::flow::bisect::BisectRequest;
use crate::flow::context::Context;
use crate::model::{Bisection, Depth, Subject, Version};
use crate::verdict::comparison::breaks::Break;
use crate::verdict::comparison::{Comparison, ComparisonInput};

/// Searches `versions` on the head, whose own release gave `broken`.
/// `tolerated` are the breaks that `good` has too.
pub(in crate::flow) async fn bisect(
    context: &Context,
    pair: &ComparisonInput,
    subject: &Subject,
    versions: Vec<Version>,
    good: &Version,
    broken: &Comparison,
    tolerated: &[Break],
) -> Result<Bisection> {
    let types = match subject {
        Subject::Provider(provider) => pair.head.requirements.types_of(provider),
        Subject::Engine(_) => Vec::new(),
    };
    let request = BisectRequest {
        failing: (&pair.head.toolchain, broken.calls.clone()),
        subject,
        versions,
        good: Some(good),
        types,
    };
    let sought = broken.breaks();
    let depth = if broken.breaks_in_simulation {
        Depth::Plan
    } else {
        pair.depth
    };
    let judge = async |version: Version, attempt| {
        let seen = super::layers::compare(
            context,
            &ComparisonInput {
                depth,
                ..pair.with(subject, &version)
            },
            attempt,
        )
        .await?;
        Ok((seen.judge(&sought, tolerated), seen.calls))
    };
    crate::flow::bisect::bisect(context, request, judge).await
}
