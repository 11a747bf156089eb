//! Values to try where a report gives none. Each is an HCL expression; the likeliest comes first.

use itertools::Itertools;
use serde_json::Value;

use super::references::{Access, Reference, Shape, Site};
use crate::config::modules::quoted;
use crate::config::placeholders::guess;
use crate::failure::signature::MADE_UP;
use crate::pattern::pattern;
use crate::probe::Schemas;

const TRUST_POLICY: &str = r#"{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"sts:AssumeRole","Principal":{"Service":"lambda.amazonaws.com"}}]}"#;

/// A value that is needed: what it is called, and where it goes.
pub(super) struct Need<'a> {
    pub(super) name: &'a str,
    pub(super) site: &'a Site,
    pub(super) shape: Option<Shape>,
}

impl Need<'_> {
    pub(super) fn candidates(&self) -> Vec<String> {
        let likeliest = self.shape.unwrap_or_else(|| shape_by_name(self.name));
        let others = [
            Shape::Text,
            Shape::List,
            Shape::Map,
            Shape::Number,
            Shape::Flag,
        ];
        let others = others.into_iter().filter(|_| self.shape.is_none());
        std::iter::once(likeliest)
            .chain(others)
            .flat_map(|shape| self.of_shape(shape))
            .unique()
            .collect()
    }

    fn of_shape(&self, shape: Shape) -> Vec<String> {
        let text = quoted(&self.text());
        match shape {
            Shape::Text => vec![text, quoted(MADE_UP), quoted(&MADE_UP.repeat(4))],
            Shape::Number => ["1", "0", "30"].map(String::from).into(),
            Shape::Flag => ["true", "false"].map(String::from).into(),
            Shape::List => vec![
                format!("[{text}]"),
                format!("[{text}, {text}, {text}]"),
                "[]".into(),
            ],
            Shape::Map => vec![format!("{{ {MADE_UP} = {text} }}"), "{}".into()],
        }
    }

    /// Providers check the form of many strings, and the names involved say which form.
    fn text(&self) -> String {
        let argument = self.site.path.last().map_or("", String::as_str);
        let on_google = self
            .site
            .labels
            .first()
            .is_some_and(|label| label.starts_with("google"));
        let slug = pattern!(r"[^a-z0-9]+")
            .replace_all(&self.name.to_lowercase(), "-")
            .into_owned();
        [self.name, argument]
            .iter()
            .find_map(|name| formed(&name.to_lowercase(), on_google))
            .unwrap_or_else(|| {
                let name: String = format!("{MADE_UP}-{slug}")
                    .replace(&format!("{MADE_UP}-{MADE_UP}"), MADE_UP)
                    .chars()
                    .take(28)
                    .collect();
                name.trim_end_matches('-').to_owned()
            })
    }
}

/// A reproduction has to apply, so some values must be ones that the environment really has.
fn formed(name: &str, on_google: bool) -> Option<String> {
    let name = name.replace(['.', '-'], "_");
    let name = name.trim_end_matches('s');
    let has = |word: &str| name.split('_').any(|part| part == word);
    Some(match name.rsplit('_').next()? {
        "policy" | "json" if has("assume") || has("trust") => TRUST_POLICY.into(),
        "region" | "location" if on_google => "us-central1".into(),
        "zone" if on_google => "us-central1-a".into(),
        "email" | "account" if on_google => {
            format!("{MADE_UP}@{MADE_UP}-project.iam.gserviceaccount.com")
        }
        "name" | "id" if has("region") => "us-east-1".into(),
        "id" if has("account") => if on_google { MADE_UP } else { "123456789012" }.into(),
        "id" | "ami" if has("ami") => "ami-12c6146b".into(),
        "partition" => "aws".into(),
        "member" => format!("user:{MADE_UP}@example.com"),
        "rfc3339" | "timestamp" | "date" => "2030-01-01T00:00:00Z".into(),
        "duration" | "timeout" | "interval" => "30s".into(),
        "namespace" => "default".into(),
        _ => return guess::formed(name, MADE_UP, 0),
    })
}

fn shape_by_name(name: &str) -> Shape {
    let name = name.rsplit('.').next().unwrap_or(name);
    if pattern!(r"^(?:enable|is|has|use|create|allow)_|enabled?$").is_match(name) {
        Shape::Flag
    } else if pattern!(r"(?:count|size|port|length|days|seconds|replicas)$").is_match(name) {
        Shape::Number
    } else if pattern!(r"(?:tags|labels|annotations|map)$").is_match(name) {
        Shape::Map
    } else if pattern!(r"(?:ids|arns|names|list|subnets|zones)$").is_match(name) {
        Shape::List
    } else {
        Shape::Text
    }
}

/// From the provider's schema.
pub(super) fn shape_at(site: &Site, schemas: &Schemas) -> Option<Shape> {
    let types = match site.kind.as_str() {
        "resource" => &schemas.resources,
        "data" => &schemas.data_sources,
        "provider" => &schemas.providers,
        _ => return None,
    };
    let (argument, blocks) = site.path.split_last()?;
    let mut block = types.get(site.labels.first()?)?;
    for name in blocks {
        block = &block.block_types.get(name)?.block;
    }
    match &block.attributes.get(argument)?.value_type {
        Value::Array(parts) => shape_of_type(parts.first()?.as_str()?),
        other => shape_of_type(other.as_str()?),
    }
}

/// From a type as a variable or a schema writes it.
pub(super) fn shape_of_type(written: &str) -> Option<Shape> {
    Some(match written.split('(').next()?.trim() {
        "string" => Shape::Text,
        "number" => Shape::Number,
        "bool" => Shape::Flag,
        "list" | "set" | "tuple" => Shape::List,
        "map" | "object" => Shape::Map,
        _ => return None,
    })
}

pub(super) fn shape_of_use(reference: &Reference, schemas: &Schemas) -> Option<Shape> {
    reference
        .shape
        .or_else(|| shape_at(&reference.site, schemas).filter(|_| reference.is_whole))
}

/// Values for a variable or a local that have every attribute that its uses read.
pub(super) fn for_uses(
    name: &str,
    uses: &[&Reference],
    depth: usize,
    schemas: &Schemas,
) -> Vec<String> {
    let Some(first) = uses.first() else {
        return Vec::new();
    };
    let with = |access: &Access| {
        let reading = uses
            .iter()
            .copied()
            .filter(|found| found.accesses.get(depth) == Some(access));
        let name = match access {
            Access::Attribute(attribute) => attribute,
            _ => name,
        };
        let values = for_uses(name, &reading.collect_vec(), depth + 1, schemas);
        values.into_iter().next().unwrap_or_default()
    };
    let accesses = uses
        .iter()
        .filter_map(|found| found.accesses.get(depth))
        .collect_vec();
    let attributes = accesses.iter().filter_map(|access| match access {
        Access::Attribute(attribute) => Some(attribute),
        _ => None,
    });
    match accesses.first().filter(|_| depth < 8) {
        None => Need {
            name,
            site: &first.site,
            shape: uses.iter().find_map(|found| shape_of_use(found, schemas)),
        }
        .candidates(),
        Some(Access::Attribute(_)) => {
            let mut entries = attributes.unique().map(|key| {
                format!(
                    "{} = {}",
                    quoted(key),
                    with(&Access::Attribute(key.clone()))
                )
            });
            vec![format!("{{ {} }}", entries.join(", "))]
        }
        Some(Access::Key) => vec![format!("{{ {MADE_UP} = {} }}", with(&Access::Key))],
        Some(access) => vec![format!("[{0}, {0}, {0}]", with(access))],
    }
}

/// The first value that an error says it would accept.
pub(super) fn suggested_by(message: &str) -> Option<String> {
    if let Some(found) = pattern!(r#"one of:?\s*\[\s*\\?"?([\w./:-]+)"#).captures(message) {
        return Some(quoted(&found[1]));
    }
    let found =
        pattern!(r"(?:in the range \(|at least:? \(?|between )(-?\d+)").captures(message)?;
    Some(found[1].to_owned()).filter(|_| !message.contains("length"))
}
