//! The `[check]` and `[[roots]]` tables.

use std::collections::BTreeMap;
use std::time::Duration;

use globset::{GlobBuilder, GlobMatcher};
use serde::Deserialize;
use serde_json::Value;

use super::Period;
use super::values::any_case;
use crate::model::Depth;
use crate::text::pattern;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct CheckSettings {
    /// What a deletion or a replacement does to the verdict.
    #[serde(deserialize_with = "any_case")]
    pub(crate) deletions: Policy,
    /// The resource types whose deletion or replacement fails, whatever `deletions` is.
    pub(crate) protected: Vec<TypePattern>,
    /// Whether an inconclusive check has exit status 1.
    #[serde(deserialize_with = "any_case")]
    pub(crate) inconclusive: Policy,
    #[serde(deserialize_with = "any_case")]
    pub(crate) depth: Depth,
    /// Whether to warn of files that `fmt` would change.
    pub(crate) format: bool,
    /// Whether changes show their values.
    pub(crate) values: bool,
    /// What one root may take before it settles for a lesser depth.
    pub(crate) root_time: Period,
}

impl Default for CheckSettings {
    fn default() -> Self {
        Self {
            deletions: Policy::Warn,
            protected: Vec::new(),
            inconclusive: Policy::Warn,
            depth: Depth::Apply,
            format: true,
            values: true,
            root_time: Period(Duration::from_mins(5)),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Policy {
    Warn,
    Fail,
}

/// Of the tables that match a root, a later one adds to and overrides an earlier one.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RootSettings {
    pub(crate) path: RootPattern,
    /// Relative to the root.
    #[serde(default)]
    pub(crate) var_files: Vec<String>,
    #[serde(default)]
    pub(crate) variables: BTreeMap<String, Value>,
    /// By the address of a data source, some of its attributes.
    #[serde(default)]
    pub(crate) look_ups: BTreeMap<String, BTreeMap<String, Value>>,
    pub(crate) workspace: Option<String>,
    #[serde(default, deserialize_with = "any_case")]
    pub(crate) depth: Option<Depth>,
    #[serde(default, deserialize_with = "any_case")]
    pub(crate) deletions: Option<Policy>,
    pub(crate) protected: Option<Vec<TypePattern>>,
    #[serde(default, deserialize_with = "any_case")]
    pub(crate) inconclusive: Option<Policy>,
    /// The folder of a configuration that is applied first, relative to the settings file.
    pub(crate) setup: Option<String>,
    pub(crate) ignore: Option<bool>,
}

/// A resource type, with `*` if need be.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct TypePattern(pub(crate) GlobMatcher);

impl TryFrom<String> for TypePattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        // An address, or two types in one string, would match nothing and so protect nothing.
        let is_type = pattern!(r"^[\w*-]+$").is_match(text.trim());
        let glob = GlobBuilder::new(text.trim()).case_insensitive(true).build();
        let glob = glob.ok().filter(|_| is_type);
        glob.map(|it| Self(it.compile_matcher()))
            .ok_or_else(|| format!("{text:?} is not a resource type such as \"aws_db_*\""))
    }
}

/// A folder relative to the settings file, with `*` and `**` if need be.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct RootPattern(GlobMatcher);

impl TryFrom<String> for RootPattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let path = crate::model::contained_path(&text.trim().replace('\\', "/"))
            .ok_or_else(|| format!("{text:?} is outside the settings file's folder"))?;
        let glob = GlobBuilder::new(&path).literal_separator(true).build();
        Ok(Self(
            glob.map_err(|error| error.to_string())?.compile_matcher(),
        ))
    }
}

impl RootPattern {
    /// `a/**` matches `a` too.
    pub(crate) fn matches(&self, folder: &str) -> bool {
        self.0.is_match(folder) || self.text().strip_suffix("/**") == Some(folder)
    }

    /// The one folder that it names, if it has no wildcard.
    pub(crate) fn folder(&self) -> Option<&str> {
        Some(self.text()).filter(|text| !text.contains(['*', '?', '[', '{']))
    }

    fn text(&self) -> &str {
        self.0.glob().glob()
    }
}
