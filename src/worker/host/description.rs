//! A release's schemas: asked for once, stored, and trimmed for each command.

use std::io::{Read as _, Write as _};

use anyhow::{Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use bytes::Bytes;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use prost::Message as _;

use super::grpc;
use super::grpc::{Reply, Status};
use super::messages::{IDENTITY_MAP, MapEntry, SchemaReply, TYPE_MAPS};
use super::plugin::Plugin;
use crate::model::protocol::Description;

pub(super) struct ProviderSchemas {
    pub(super) protocol: u8,
    schemas: Catalogue,
    identities: Option<Catalogue>,
}

/// The replies that the engine gets in place of the real ones.
pub(super) struct Trimmed {
    pub(super) schemas: Reply,
    pub(super) identities: Reply,
}

/// A reply, split into its fields. Those that describe one type have its name.
struct Catalogue {
    message: Bytes,
    parts: Vec<(Option<String>, Bytes)>,
}

fn schema_call(protocol: u8) -> &'static str {
    match protocol {
        5 => "/tfplugin5.Provider/GetSchema",
        _ => "/tfplugin6.Provider/GetProviderSchema",
    }
}

impl ProviderSchemas {
    pub(super) async fn ask(plugin: &Plugin) -> Result<Self> {
        let protocol = plugin.protocol;
        let schemas = plugin
            .call(schema_call(protocol), grpc::framed(&[]))
            .await?
            .message()?;
        ensure!(
            SchemaReply::decode(schemas.clone())?.diagnostics.is_empty(),
            "its schema comes with diagnostics"
        );
        let call = format!("/tfplugin{protocol}.Provider/GetResourceIdentitySchemas");
        let identities = plugin.call(&call, grpc::framed(&[])).await?;
        let identities = (!identities.has(Status::Unimplemented)).then(|| identities.message());
        Self::new(protocol, schemas, identities.transpose()?)
    }

    fn new(protocol: u8, schemas: Bytes, identities: Option<Bytes>) -> Result<Self> {
        Ok(Self {
            protocol,
            schemas: Catalogue::new(schemas, &TYPE_MAPS)?,
            identities: identities
                .map(|it| Catalogue::new(it, &IDENTITY_MAP))
                .transpose()?,
        })
    }

    pub(super) fn pack(&self) -> Result<Description> {
        Ok(Description {
            protocol: self.protocol,
            schemas: self.schemas.pack()?,
            identities: self.identities.as_ref().map(Catalogue::pack).transpose()?,
        })
    }

    pub(super) fn unpack(description: &Description) -> Result<Self> {
        let identities = description.identities.as_deref().map(unpack).transpose()?;
        Self::new(
            description.protocol,
            unpack(&description.schemas)?,
            identities,
        )
    }

    /// Unless a provider says otherwise, a new process must be asked for its schema before it works.
    pub(super) fn first_call(&self) -> Option<&'static str> {
        let reply = SchemaReply::decode(self.schemas.message.clone());
        let is_optional = reply.is_ok_and(|it| it.capabilities.schema_call_is_optional);
        (!is_optional).then(|| schema_call(self.protocol))
    }

    pub(super) fn has_type(&self, name: &str) -> bool {
        self.schemas
            .parts
            .iter()
            .any(|(part, _)| part.as_deref() == Some(name))
    }

    pub(super) fn trimmed(&self, keeps: impl Fn(&str) -> bool) -> Trimmed {
        Trimmed {
            schemas: self.schemas.reply(&keeps),
            identities: match &self.identities {
                Some(identities) => identities.reply(&keeps),
                None => Reply::refusal(Status::Unimplemented, "unknown method"),
            },
        }
    }
}

impl Catalogue {
    fn new(message: Bytes, maps: &[u32]) -> Result<Self> {
        let parts = grpc::fields(&message)?.into_iter().map(|field| {
            let entry = maps
                .contains(&field.number)
                .then(|| MapEntry::decode(field.value));
            Ok((entry.transpose()?.map(|entry| entry.key), field.whole))
        });
        let parts = parts.collect::<Result<_>>()?;
        Ok(Self { message, parts })
    }

    fn reply(&self, keeps: impl Fn(&str) -> bool) -> Reply {
        let kept = self
            .parts
            .iter()
            .filter(|(name, _)| name.as_deref().is_none_or(&keeps));
        Reply::of(
            &kept
                .map(|(_, whole)| &whole[..])
                .collect::<Vec<_>>()
                .concat(),
        )
    }

    fn pack(&self) -> Result<String> {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::new(3));
        encoder.write_all(&self.message)?;
        Ok(BASE64_STANDARD.encode(encoder.finish()?))
    }
}

/// The checksum of gzip catches a damaged entry.
fn unpack(packed: &str) -> Result<Bytes> {
    let mut message = Vec::new();
    GzDecoder::new(&BASE64_STANDARD.decode(packed)?[..]).read_to_end(&mut message)?;
    Ok(message.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn delimited(number: u8, value: &[u8]) -> Vec<u8> {
        [&[number << 3 | 2, value.len() as u8], value].concat()
    }

    fn entry(map: u8, name: &str) -> Vec<u8> {
        delimited(
            map,
            &[delimited(1, name.as_bytes()), delimited(2, b"\x08\x01")].concat(),
        )
    }

    fn known(parts: &[Vec<u8>]) -> ProviderSchemas {
        ProviderSchemas::new(5, parts.concat().into(), None).unwrap()
    }

    #[test]
    fn trimming_drops_unused_types_and_nothing_else() {
        let (provider, function) = (delimited(1, b"\x08\x02"), entry(7, "parse"));
        let (resource, data) = (entry(2, "a_used"), entry(3, "a_used"));
        let whole = known(&[
            provider.clone(),
            resource.clone(),
            entry(2, "a_other"),
            data.clone(),
            function.clone(),
            entry(8, "a_other"),
        ]);
        let stored = ProviderSchemas::unpack(&whole.pack().unwrap()).unwrap();
        let trimmed = stored.trimmed(|name| name == "a_used");
        assert_eq!(
            trimmed.schemas.message().unwrap(),
            [provider, resource, data, function].concat()
        );
        assert!(trimmed.identities.has(Status::Unimplemented));
        assert!(stored.has_type("a_other") && !stored.has_type("parse"));
    }

    #[test]
    fn the_schema_call_is_skipped_only_where_the_provider_allows_it() {
        assert!(known(&[]).first_call().is_some());
        assert!(known(&[delimited(6, b"\x08\x01")]).first_call().is_some());
        assert!(
            known(&[delimited(6, b"\x08\x01\x10\x01")])
                .first_call()
                .is_none()
        );
    }

    #[test]
    fn a_damaged_description_is_refused() {
        let mut description = known(&[entry(2, "a_b")]).pack().unwrap();
        description.schemas.truncate(description.schemas.len() - 8);
        assert!(ProviderSchemas::unpack(&description).is_err());
        assert!(ProviderSchemas::new(5, Bytes::from_static(b"\x12\x7f"), None).is_err());
    }
}
