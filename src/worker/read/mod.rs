//! What the engine prints and writes, as data.

mod diagnostics;
mod plan;
mod printed_plan;
mod schemas;
mod state;
mod stored;
mod test_runs;

pub(super) use self::diagnostics::{result, undeclared_variables, unknown_types};
pub(super) use self::plan::plan;
pub(super) use self::printed_plan::{printed_forcing, printed_plan};
pub(super) use self::schemas::schemas;
pub(super) use self::state::state;
pub(super) use self::stored::stored;
pub(super) use self::test_runs::test_runs;
use crate::model::Untestable;

fn from_json<T: serde::de::DeserializeOwned>(bytes: &[u8], what: &str) -> Result<T, Untestable> {
    serde_json::from_slice(bytes).map_err(|error| {
        if error.to_string().starts_with("recursion limit") {
            Untestable::Limit(format!(
                "{what} has values nested more than 128 levels deep"
            ))
        } else {
            // The error's own text could quote a sensitive value.
            Untestable::Environment(format!("{what} is not in a form that tfsleuth can read"))
        }
    })
}
