//! Provider schemas, in the shape of `providers schema -json`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Only the types asked for. One that is absent does not exist in that release.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Schemas {
    /// Keyed by the provider's short name.
    pub(crate) providers: BTreeMap<String, BlockSchema>,
    pub(crate) resources: BTreeMap<String, BlockSchema>,
    pub(crate) data_sources: BTreeMap<String, BlockSchema>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct BlockSchema {
    pub(crate) attributes: BTreeMap<String, AttributeSchema>,
    pub(crate) block_types: BTreeMap<String, NestedBlockSchema>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct AttributeSchema {
    /// `"string"`, `["list", "number"]` and so on; null if `nested_type` is set.
    #[serde(rename = "type")]
    pub(crate) value_type: Value,
    pub(crate) nested_type: Option<NestedTypeSchema>,
    pub(crate) required: bool,
    pub(crate) optional: bool,
    pub(crate) computed: bool,
    pub(crate) sensitive: bool,
    pub(crate) deprecated: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct NestedTypeSchema {
    pub(crate) nesting_mode: String,
    pub(crate) attributes: BTreeMap<String, AttributeSchema>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct NestedBlockSchema {
    pub(crate) nesting_mode: String,
    pub(crate) block: BlockSchema,
    pub(crate) min_items: u64,
    pub(crate) max_items: u64,
}
