//! The output of `providers schema -json`.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use crate::model::{BlockSchema, Schemas, Untestable};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Listing {
    provider_schemas: BTreeMap<String, Provider>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Provider {
    provider: Schema,
    resource_schemas: BTreeMap<String, Schema>,
    data_source_schemas: BTreeMap<String, Schema>,
    ephemeral_resource_schemas: BTreeMap<String, Schema>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Schema {
    block: BlockSchema,
}

pub(in crate::worker) fn schemas(
    json: &str,
    wanted: Option<&BTreeSet<String>>,
) -> Result<Schemas, Untestable> {
    let listing: Listing =
        crate::worker::read::from_json(json.as_bytes(), "the providers' schema")?;
    let chosen = |all: BTreeMap<String, Schema>| {
        all.into_iter()
            .filter(|(name, _)| wanted.is_none_or(|it| it.contains(name)))
            .map(|(name, schema)| (name, schema.block))
    };
    let mut schemas = Schemas::default();
    for (address, provider) in listing.provider_schemas {
        if !address.starts_with("terraform.io/builtin/") {
            let name = address.rsplit('/').next().unwrap_or_default();
            schemas
                .providers
                .insert(name.to_owned(), provider.provider.block);
        } else if wanted.is_none() {
            continue;
        }
        (schemas.ephemeral_resources).extend(chosen(provider.ephemeral_resource_schemas));
        schemas.resources.extend(chosen(provider.resource_schemas));
        schemas
            .data_sources
            .extend(chosen(provider.data_source_schemas));
    }
    Ok(schemas)
}
