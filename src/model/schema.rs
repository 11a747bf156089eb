//! Provider schemas, in the shape of `providers schema -json`. Defaults are left out, so that a whole provider fits a reply.

use std::collections::BTreeMap;
use std::ops::Not;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Only the types asked for. One that is absent does not exist in that release.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Schemas {
    /// Keyed by the provider's short name.
    pub(crate) providers: BTreeMap<String, BlockSchema>,
    pub(crate) resources: BTreeMap<String, BlockSchema>,
    pub(crate) data_sources: BTreeMap<String, BlockSchema>,
    #[serde(default)]
    pub(crate) ephemeral_resources: BTreeMap<String, BlockSchema>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct BlockSchema {
    pub(crate) attributes: BTreeMap<String, AttributeSchema>,
    pub(crate) block_types: BTreeMap<String, NestedBlockSchema>,
    #[serde(skip_serializing_if = "Not::not")]
    pub(crate) deprecated: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct AttributeSchema {
    /// `"string"`, `["list", "number"]` and so on; null if `nested_type` is set.
    #[serde(rename = "type")]
    pub(crate) value_type: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) nested_type: Option<NestedTypeSchema>,
    #[serde(skip_serializing_if = "Not::not")]
    pub(crate) required: bool,
    #[serde(skip_serializing_if = "Not::not")]
    pub(crate) optional: bool,
    #[serde(skip_serializing_if = "Not::not")]
    pub(crate) computed: bool,
    #[serde(skip_serializing_if = "Not::not")]
    pub(crate) sensitive: bool,
    #[serde(skip_serializing_if = "Not::not")]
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
