//! The parts of the plugin protocol's messages that the host reads, the same in protocols 5 and 6.

use bytes::Bytes;
use prost::Message;

/// The fields of a [`SchemaReply`] that map names to resources, data sources, ephemeral resources,
/// list resources and actions; and the one such field of the reply for identities.
pub(super) const TYPE_MAPS: [u32; 5] = [2, 3, 8, 9, 11];
pub(super) const IDENTITY_MAP: [u32; 1] = [1];

#[derive(Message)]
pub(super) struct MapEntry {
    #[prost(string, tag = "1")]
    pub(super) key: String,
}

#[derive(Message)]
pub(super) struct SchemaReply {
    #[prost(bytes = "bytes", repeated, tag = "4")]
    pub(super) diagnostics: Vec<Bytes>,
    #[prost(message, required, tag = "6")]
    pub(super) capabilities: Capabilities,
}

#[derive(Message)]
pub(super) struct Capabilities {
    #[prost(bool, tag = "2")]
    pub(super) schema_call_is_optional: bool,
}

#[derive(Message)]
pub(super) struct ConfigureRequest {
    #[prost(bytes = "bytes", tag = "2")]
    pub(super) settings: Bytes,
}

#[derive(Message)]
pub(super) struct ValidateSettingsReply {
    #[prost(bytes = "bytes", repeated, tag = "2")]
    pub(super) diagnostics: Vec<Bytes>,
}
