//! What a check says of the ties between roots.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A block that reads another root of the repository, or waits for it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Link {
    /// The other root's path.
    pub(crate) root: String,
    pub(crate) environment: Option<String>,
    /// Such as `data.terraform_remote_state.network` or `dependency.network`.
    pub(crate) address: String,
    /// The outputs that it reads, and finds otherwise after the change.
    pub(crate) changed_outputs: Vec<String>,
    pub(crate) file: Option<String>,
    pub(crate) line: Option<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct OutputChange {
    pub(crate) name: String,
    /// The edits that reached it, as those of a resource's change.
    pub(crate) edits: Vec<String>,
    /// Its values, as lines that start with `+`, `-`, `!` or a space. Empty if `check.values` is false.
    pub(crate) diff: Vec<String>,
}

/// An object that this root deletes and another creates.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Transfer {
    pub(crate) address: String,
    /// The other root's path.
    pub(crate) to_root: String,
    pub(crate) to_address: String,
    /// For this root. Null if the root is gone, or still has the block.
    pub(crate) removed_block: Option<String>,
    /// For the other. Only the real state has the id.
    pub(crate) import_block: String,
}

impl Transfer {
    /// `block` is the address of the block that this root loses, if it loses one.
    pub(crate) fn new(
        address: &str,
        block: Option<String>,
        to_root: &str,
        to_address: &str,
    ) -> Self {
        let removed = |it| {
            format!("removed {{\n  from = {it}\n\n  lifecycle {{\n    destroy = false\n  }}\n}}\n")
        };
        Self {
            address: address.to_owned(),
            to_root: to_root.to_owned(),
            to_address: to_address.to_owned(),
            removed_block: block.map(removed),
            import_block: format!("import {{\n  to = {to_address}\n  id = \"ID\"\n}}\n"),
        }
    }
}
