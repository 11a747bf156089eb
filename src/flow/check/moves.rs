//! Tries `moved` blocks on a change that deletes an object and creates its like.

use anyhow::Result;

use crate::flow::Context;
use crate::flow::compare::compare;
use crate::model::{Depth, join};
use crate::verdict::comparison::moves::{Move, likely_moves};
use crate::verdict::comparison::{Comparison, ComparisonInput};

/// Those that were seen to keep their object.
pub(super) async fn proven(
    context: &Context,
    pair: &ComparisonInput,
    comparison: &Comparison,
) -> Result<Vec<Move>> {
    let mut moves = likely_moves(
        &comparison.renames,
        &comparison.changes,
        &pair.head.configuration,
    );
    if moves.is_empty() || !pair.can_be_hosted() {
        return Ok(Vec::new());
    }
    let mut mended = ComparisonInput {
        depth: Depth::Plan,
        ..pair.clone()
    };
    let head = &mut mended.head.configuration;
    head.files.put(
        &join(&head.root, "tfsleuth_moved.tf").unwrap_or_default(),
        moves.iter().map(Move::block).collect::<String>(),
    );
    let after = compare(context, &mended).await?;
    moves.retain(|it| it.is_proven_by(&after));
    Ok(moves)
}
