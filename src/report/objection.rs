//! What fails a check until a label accepts it.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Named for its setting.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Gate {
    Deletions,
    Inconclusive,
}

/// Something that fails the check until a label accepts it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Objection {
    pub(crate) gate: Gate,
    /// With its environment. Null for a file that no root read.
    pub(crate) root: Option<String>,
    /// An action or a doubt's kind, and then an address or a file.
    pub(crate) subject: String,
    /// The same in a later push, as long as it is the same objection.
    pub(crate) id: String,
    pub(crate) accepted: bool,
}

/// What a label that is on the pull request has accepted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Acceptance {
    pub(crate) gate: Gate,
    /// Who added the label, if its event was seen.
    pub(crate) by: Option<String>,
    /// Null stands for whatever this run finds. A report never has that.
    pub(crate) ids: Option<BTreeSet<String>>,
}
