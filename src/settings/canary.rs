//! The `[canary]` table.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::Period;
use crate::release::{Constraint, ProviderId, Subject, Version};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct CanarySettings {
    pub(crate) ignore_providers: Vec<ProviderId>,
    /// By provider or engine.
    ignore_versions: BTreeMap<ProviderId, Vec<Ignored>>,
    pub(crate) minimum_age: Period,
    pub(crate) prereleases: bool,
    /// Whether the engine's own upgrades are tried.
    pub(crate) engine: bool,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
struct Ignored(Constraint);

impl TryFrom<String> for Ignored {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.trim().is_empty() {
            return Err(
                "expected a version or a constraint, such as \"6.1.0\" or \">= 7.0\"".into(),
            );
        }
        Constraint::for_provider(&text)
            .map(Self)
            .map_err(|error| error.to_string())
    }
}

impl CanarySettings {
    /// A constraint that covers a release covers its prereleases too.
    pub(crate) fn ignores(&self, subject: &Subject, version: &Version) -> bool {
        let key = subject.to_string().parse::<ProviderId>().ok();
        let release = Version::new(version.major, version.minor, version.patch);
        let mut rules = key
            .and_then(|key| self.ignore_versions.get(&key))
            .into_iter()
            .flatten();
        rules.any(|rule| rule.0.allows(version) || rule.0.allows(&release))
    }
}
