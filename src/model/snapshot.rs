//! What a pull request may know of a root's real state. It is a stored format.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest as _, Sha256};

use super::{bad_input, shown};

pub(crate) const SNAPSHOT_FORMAT: u64 = 1;
pub(crate) const DEFAULT_WORKSPACE: &str = "default";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Snapshot {
    /// The format's version.
    pub(crate) snapshot: u64,
    pub(crate) root: String,
    pub(crate) environment: Option<String>,
    pub(crate) workspace: String,
    /// A digest of the backend's address, as the root writes it.
    pub(crate) backend: String,
    pub(crate) commit: String,
    pub(crate) made_at: jiff::Timestamp,
    /// Those whose values came from outside the commit.
    pub(crate) variables: BTreeMap<String, SnapshotVariable>,
    pub(crate) state: State,
    /// Each in lower case, with whether it stands for a part of a sensitive value.
    pub(crate) stand_ins: BTreeMap<String, bool>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SnapshotVariable {
    pub(crate) value: Value,
    /// False for one from `TF_VAR_`, which any variable file wins over.
    pub(crate) overrides_files: bool,
}

/// The engine's format 4. What has no field here, such as a provider's private data, is dropped as it is read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct State {
    pub(crate) version: u64,
    pub(crate) terraform_version: String,
    #[serde(default)]
    pub(crate) outputs: BTreeMap<String, StateOutput>,
    pub(crate) resources: Vec<StateResource>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct StateOutput {
    pub(crate) value: Value,
    #[serde(rename = "type")]
    pub(crate) kind: Value,
    #[serde(default)]
    pub(crate) sensitive: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct StateResource {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) module: Option<String>,
    pub(crate) mode: String,
    #[serde(rename = "type")]
    pub(crate) kind: String,
    pub(crate) name: String,
    /// OpenTofu has it on each instance if their providers differ.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) provider: Option<String>,
    pub(crate) instances: Vec<StateInstance>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct StateInstance {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) index_key: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) status: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) deposed: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) provider: Option<String>,
    pub(crate) schema_version: u64,
    pub(crate) attributes: Value,
    /// Paths, each a list of steps.
    pub(crate) sensitive_attributes: Vec<Vec<Value>>,
    pub(crate) dependencies: Vec<String>,
    pub(crate) create_before_destroy: bool,
}

/// A snapshot as a root is given it.
#[derive(Clone, Debug)]
pub(crate) struct History {
    pub(crate) snapshot: Arc<Snapshot>,
    /// The words of the base's files. No stand-in is for one of those, but in a sensitive value.
    pub(crate) public: Arc<HashSet<String>>,
    pub(crate) age_hours: u64,
}

impl PartialEq for History {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.snapshot, &other.snapshot)
    }
}

/// What the files of a root in one of its environments are called, without their endings.
pub(crate) fn file_stem(root: &str, environment: Option<&str>) -> String {
    let whole = format!("{}\n{}", shown(root), environment.unwrap_or_default());
    let words = whole.split(|it: char| !it.is_ascii_alphanumeric());
    let mut stem: String = words
        .filter(|it| !it.is_empty())
        .flat_map(|it| [it, "-"])
        .collect();
    stem.truncate(100);
    stem + &hex::encode(&Sha256::digest(&whole)[..4])
}

impl Snapshot {
    pub(crate) fn file_name(root: &str, environment: Option<&str>) -> String {
        format!("{}.snapshot.json", file_stem(root, environment))
    }

    /// `name` says where the text is from.
    pub(crate) fn parse(text: &str, name: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Heading {
            snapshot: u64,
        }
        let damaged = |error| bad_input(format!("{name} is damaged, or is no snapshot: {error}"));
        let Heading { snapshot } = serde_json::from_str(text).map_err(damaged)?;
        if snapshot != SNAPSHOT_FORMAT {
            return Err(bad_input(format!(
                "{name} has format {snapshot}, and this tfsleuth reads format {SNAPSHOT_FORMAT}"
            )));
        }
        serde_json::from_str(text).map_err(damaged)
    }
}

impl State {
    /// An error quotes nothing of the text.
    pub(crate) fn parse(text: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Heading {
            version: Option<u64>,
            encrypted_data: Option<serde::de::IgnoredAny>,
        }
        let refuse = |why: &str| {
            bad_input(format!(
                "the state {why}: give the output of `terraform state pull`"
            ))
        };
        let damaged = |error: serde_json::Error| match error.is_eof() {
            true if text.trim().is_empty() => refuse("is empty"),
            true => refuse("is cut short"),
            false => refuse(&format!(
                "is not as the engine writes it, at line {}",
                error.line()
            )),
        };
        match serde_json::from_str(text).map_err(damaged)? {
            Heading {
                encrypted_data: Some(_),
                ..
            } => Err(refuse("is encrypted")),
            Heading {
                version: Some(4), ..
            } => serde_json::from_str(text).map_err(damaged),
            Heading {
                version: Some(other),
                ..
            } => Err(refuse(&format!("has format {other}, not 4"))),
            Heading { version: None, .. } => Err(refuse("has no `version`")),
        }
    }
}

impl StateResource {
    pub(crate) fn is_managed(&self) -> bool {
        self.mode == "managed"
    }

    /// With its modules' keys, and with none of its own.
    pub(crate) fn address(&self) -> String {
        let mode = (!self.is_managed()).then_some(&self.mode);
        let parts = self
            .module
            .iter()
            .chain(mode)
            .chain([&self.kind, &self.name]);
        parts.map(String::as_str).collect::<Vec<_>>().join(".")
    }

    pub(crate) fn address_of(&self, instance: &StateInstance) -> String {
        match &instance.index_key {
            Some(key) => format!("{}[{key}]", self.address()),
            None => self.address(),
        }
    }
}
