//! The `[canary]` table.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;

use super::Period;
use crate::model::{Constraint, Listed, ProviderId, Subject, Version};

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
    pub(crate) fn offers(&self, subject: &Subject, release: &Listed, now: jiff::Timestamp) -> bool {
        let age = |published| Duration::try_from(now.duration_since(published)).unwrap_or_default();
        release
            .published
            .is_none_or(|it| self.minimum_age.0 <= age(it))
            && !self.ignores(subject, &release.version)
    }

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_settings_decide_what_is_offered() {
        let day = |number: i64| jiff::Timestamp::from_second(number * 86_400).unwrap();
        let release = Listed {
            version: "2.1.0-beta1".parse().unwrap(),
            published: Some(day(2)),
        };
        for (settings, is_offered) in [
            ("minimum_age = '3d'", true),
            ("minimum_age = '73h'", false),
            (
                "ignore_versions = { 'hashicorp/google' = ['>= 2.0'] }",
                true,
            ),
            (
                "ignore_versions = { 'hashicorp/aws' = ['1.2.0', '>= 2.0'] }",
                false,
            ),
        ] {
            let settings: CanarySettings = toml::from_str(settings).unwrap();
            let subject = Subject::Provider("aws".parse().unwrap());
            assert_eq!(settings.offers(&subject, &release, day(5)), is_offered);
        }
    }
}
