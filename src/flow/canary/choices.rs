//! The releases that one provider, or the engine, could move to.

use std::time::Duration;

use anyhow::Result;
use itertools::Itertools;
use jiff::Timestamp;
use serde::Serialize;

use crate::flow::Context;
use crate::flow::compare::Side;
use crate::release::{Constraint, Fetched, Listed, Subject, Version};
use crate::report::{Bisection, Upgrade};
use crate::settings::CanarySettings;

/// Every list is oldest first.
#[derive(Debug, Serialize)]
pub(super) struct Choices {
    #[serde(skip)]
    pub(super) subject: Subject,
    /// What the lock file or a version file names. The source may lack it.
    pub(super) locked: Option<Version>,
    /// What a search may try, ignored releases included: one of those may be the first bad.
    pub(super) listed: Vec<Version>,
    /// Less what the settings leave out.
    offered: Vec<Version>,
    /// Less what the constraints leave out too.
    pub(super) allowed: Vec<Version>,
    /// The source has no release within the constraints, so a stand-in wrote the state.
    pub(super) lacks_allowed: bool,
    /// The constraints as written.
    written: Vec<String>,
}

impl Choices {
    /// `Err` inside says why there are none.
    pub(super) async fn list(
        context: &Context,
        side: &Side,
        subject: &Subject,
    ) -> Result<Result<Self, String>> {
        let requirements = &side.requirements;
        let (provider, constraint, locked) = match subject {
            Subject::Provider(provider) => {
                if let Some(why) = side.absent.get(provider) {
                    return Ok(Err(why.clone()));
                }
                (
                    Some(provider),
                    &requirements.providers[provider],
                    requirements.locked.get(provider),
                )
            }
            Subject::Engine(_) => {
                let chosen = context
                    .settings
                    .engine
                    .as_ref()
                    .and_then(|choice| choice.version.as_ref());
                (
                    None,
                    &requirements.engine,
                    chosen.or(requirements.engine_version.as_ref()),
                )
            }
        };
        let releases = match context
            .releases
            .list(side.toolchain.engine, subject)
            .await?
        {
            Fetched::Ready(releases) => releases,
            Fetched::Unavailable(why) => return Ok(Err(why)),
        };
        let written = requirements
            .written
            .iter()
            .filter(|(of, _)| of.as_ref() == provider);
        Ok(Ok(Self {
            locked: locked
                .filter(|locked| locked.is_prerelease() || constraint.allows(locked))
                .cloned(),
            written: written.map(|(_, text)| text.clone()).collect(),
            ..Self::among(
                &releases,
                subject,
                constraint,
                &context.settings.canary,
                Timestamp::now(),
            )
        }))
    }

    fn among(
        releases: &[Listed],
        subject: &Subject,
        constraint: &Constraint,
        settings: &CanarySettings,
        now: Timestamp,
    ) -> Self {
        let listed = releases
            .iter()
            .filter(|release| settings.prereleases || !release.version.is_prerelease());
        let is_old_enough = |published: Timestamp| {
            let age = Duration::try_from(now.duration_since(published)).unwrap_or_default();
            settings.minimum_age.0 <= age
        };
        let offered = listed.clone().filter(|release| {
            release.published.is_none_or(is_old_enough)
                && !settings.ignores(subject, &release.version)
        });
        let offered = offered.map(|release| release.version.clone()).collect_vec();
        Self {
            subject: subject.clone(),
            locked: None,
            listed: listed.map(|release| release.version.clone()).collect(),
            allowed: offered
                .iter()
                .filter(|version| constraint.allows(version))
                .cloned()
                .collect(),
            offered,
            lacks_allowed: !releases
                .iter()
                .any(|release| constraint.allows(&release.version)),
            written: Vec::new(),
        }
    }

    /// Whether nothing says which release wrote the real state.
    pub(super) fn floats(&self) -> bool {
        matches!(self.subject, Subject::Provider(_))
            && self.locked.is_none()
            && self.allowed.len() > 1
    }

    pub(super) fn newest_allowed(&self) -> Option<&Version> {
        self.allowed.last()
    }

    pub(super) fn latest(&self) -> Option<&Version> {
        self.offered.last()
    }

    pub(super) fn is_offered(&self, version: &Version) -> bool {
        self.offered.contains(version)
    }

    /// How far this subject can go within the constraints, if that is anywhere.
    pub(super) fn harmless_move(&self, upgrade: &Upgrade) -> Option<Version> {
        let furthest = if upgrade.verdict.is_harmless() {
            &upgrade.newest_allowed
        } else {
            &upgrade.bisection.as_ref()?.last_good
        };
        let version = parsed(furthest).filter(|version| self.allowed.contains(version))?;
        (version > parsed(&upgrade.current)?).then_some(version)
    }

    /// The search's constraint joined to the root's own, so that pasting it loosens nothing.
    /// Where the fix lies outside the root's, it stops at the last good release instead.
    pub(super) fn tightened(&self, search: &Bisection) -> Option<String> {
        let leaves_a_release = |text: &String| {
            Constraint::for_provider(text)
                .is_ok_and(|new| self.allowed.iter().any(|version| new.allows(version)))
        };
        let ceiling = search.last_good.as_ref().map(|good| format!("<= {good}"));
        let added = search
            .constraint
            .clone()
            .filter(leaves_a_release)
            .or(ceiling)?;
        let terms = self
            .written
            .iter()
            .chain([&added])
            .flat_map(|text| text.split(','));
        Some(
            terms
                .map(str::trim)
                .filter(|term| !term.is_empty())
                .unique()
                .join(", "),
        )
    }
}

pub(super) fn parsed(version: &Option<String>) -> Option<Version> {
    version.as_ref()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each release is a day newer than the one before, and the last is a day old.
    fn choices(settings: &str) -> Choices {
        let day = |number: i64| Timestamp::from_second(number * 86_400).unwrap();
        let versions = ["1.0.0", "1.1.0", "1.2.0", "2.0.0", "2.1.0-beta1"];
        let listed = |(version, number): (&str, i64)| Listed {
            version: version.parse().unwrap(),
            published: Some(day(number)),
        };
        let releases = versions.into_iter().zip(0..).map(listed).collect_vec();
        let subject = Subject::Provider("aws".parse().unwrap());
        let constraint = Constraint::for_provider("~> 1.0").unwrap();
        Choices {
            written: vec!["~> 1.0".into(), ">= 1.0, ~> 1.0".into()],
            ..Choices::among(
                &releases,
                &subject,
                &constraint,
                &toml::from_str(settings).unwrap(),
                day(5),
            )
        }
    }

    #[test]
    fn the_settings_decide_what_is_newest() {
        for (settings, allowed, latest) in [
            ("", "1.2.0", "2.0.0"),
            ("prereleases = true", "1.2.0", "2.1.0-beta1"),
            ("minimum_age = '3d'", "1.2.0", "1.2.0"),
            ("minimum_age = '73h'", "1.1.0", "1.1.0"),
            (
                "ignore_versions = { 'hashicorp/google' = ['1.2.0'] }",
                "1.2.0",
                "2.0.0",
            ),
            (
                "prereleases = true\nignore_versions = { 'hashicorp/aws' = ['1.2.0', '>= 2.0'] }",
                "1.1.0",
                "1.1.0",
            ),
        ] {
            let choices = choices(settings);
            let newest = [choices.newest_allowed(), choices.latest()]
                .map(|version| version.unwrap().to_string());
            assert_eq!(newest, [allowed, latest], "{settings}");
        }
    }

    #[test]
    fn the_constraint_to_paste_keeps_the_roots_own_and_can_be_met() {
        let tightened = |constraint: &str| {
            let search = Bisection {
                last_good: Some("1.1.0".into()),
                constraint: Some(constraint.into()),
                ..Bisection::default()
            };
            choices("").tightened(&search).unwrap()
        };
        assert_eq!(tightened("!= 1.2.0"), "~> 1.0, >= 1.0, != 1.2.0");
        assert_eq!(tightened(">= 2.0.0"), "~> 1.0, >= 1.0, <= 1.1.0");
    }
}
