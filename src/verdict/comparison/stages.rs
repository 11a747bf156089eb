//! Roots that cannot be planned from empty until a part is applied.

use super::traced_root::TracedRoot;
use crate::hcl::graph::Symbol;
use crate::model::Diagnostic;

pub(crate) fn waits_for_apply(error: &Diagnostic) -> bool {
    let arguments = ["for_each", "count", "import id"].map(|it| format!("Invalid {it} argument"));
    arguments.contains(&error.summary) && error.detail.contains("until apply")
}

/// The resources that the unknown `count` and `for_each` values come from.
pub(crate) fn stage(root: &TracedRoot, errors: &[Diagnostic]) -> Vec<String> {
    let graph = &root.graph;
    let blocked: Vec<_> = errors
        .iter()
        .filter_map(|error| root.owner(error))
        .collect();
    let sources = graph.upstream(
        errors
            .iter()
            .flat_map(|error| root.provenance().behind(error)),
    );
    let can_be_built = |symbol: &&Symbol| {
        graph
            .object(symbol)
            .is_some_and(|block| block.name == "resource")
            && !root.filled.made_up.contains_key(symbol)
            && !blocked.contains(symbol)
    };
    sources
        .iter()
        .filter(can_be_built)
        .map(|symbol| graph.address(symbol))
        .collect()
}
