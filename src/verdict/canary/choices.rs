//! The releases that one provider, or the engine, could move to.

use itertools::Itertools;

use crate::hcl::Requirements;
use crate::model::{Constraint, Listed, Subject, Version};

/// Every list is oldest first.
#[derive(Debug)]
pub(crate) struct Choices {
    pub(crate) subject: Subject,
    /// What the lock file or a version file names. The source may lack it.
    pub(crate) locked: Option<Version>,
    /// What a search may try, ignored releases included: one of those may be the first bad.
    pub(crate) listed: Vec<Version>,
    /// Less what the settings leave out.
    offered: Vec<Version>,
    /// Less what the constraints leave out too.
    pub(crate) allowed: Vec<Version>,
    /// The source has no release within the constraints, so a stand-in wrote the state.
    pub(crate) lacks_allowed: bool,
    /// The constraints as written.
    written: Vec<String>,
    /// What a reader should know of the listing.
    pub(crate) notes: Vec<String>,
}

impl Choices {
    /// `chosen` is the engine's release, if the settings name one.
    /// `is_offered` says whether the settings let an upgrade go to a release.
    pub(crate) fn new(
        subject: Subject,
        requirements: &Requirements,
        chosen: Option<&Version>,
        releases: &[Listed],
        prereleases: bool,
        is_offered: impl Fn(&Listed) -> bool,
    ) -> Self {
        let (provider, constraint, locked) = match &subject {
            Subject::Provider(it) => (
                Some(it),
                &requirements.providers[it],
                requirements.locked.get(it),
            ),
            Subject::Engine(_) => (
                None,
                &requirements.engine,
                chosen.or(requirements.engine_version.as_ref()),
            ),
        };
        let written = requirements
            .written
            .iter()
            .filter(|(of, _)| of.as_ref() == provider);
        let listed = releases
            .iter()
            .filter(|it| prereleases || !it.version.is_prerelease());
        let offered = listed
            .clone()
            .filter(|it| is_offered(it))
            .map(|it| it.version.clone());
        Self {
            locked: locked
                .filter(|it| it.is_prerelease() || constraint.allows(it))
                .cloned(),
            listed: listed.map(|it| it.version.clone()).collect(),
            allowed: offered.clone().filter(|it| constraint.allows(it)).collect(),
            offered: offered.collect(),
            lacks_allowed: !releases.iter().any(|it| constraint.allows(&it.version)),
            notes: Vec::new(),
            written: written.map(|(_, text)| text.clone()).collect(),
            subject,
        }
    }

    /// Whether nothing says which release wrote the real state.
    pub(crate) fn floats(&self) -> bool {
        matches!(self.subject, Subject::Provider(_))
            && self.locked.is_none()
            && self.allowed.len() > 1
    }

    pub(crate) fn newest_allowed(&self) -> Option<&Version> {
        self.allowed.last()
    }

    pub(crate) fn latest(&self) -> Option<&Version> {
        self.offered.last()
    }

    pub(crate) fn is_offered(&self, version: &Version) -> bool {
        self.offered.contains(version)
    }

    /// The search's constraint joined to the root's own, so that pasting it loosens nothing.
    /// Where the fix lies outside the root's, it stops at the last good release instead.
    pub(crate) fn tightened(
        &self,
        constraint: Option<String>,
        last_good: Option<&Version>,
    ) -> Option<String> {
        let leaves_a_release = |text: &String| {
            Constraint::for_provider(text)
                .is_ok_and(|new| self.allowed.iter().any(|version| new.allows(version)))
        };
        let ceiling = last_good.map(|good| format!("<= {good}"));
        let added = constraint.filter(leaves_a_release).or(ceiling)?;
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hcl;
    use crate::model::{Configuration, EngineKind, Files};

    #[test]
    fn the_constraint_to_paste_keeps_the_roots_own_and_can_be_met() {
        let text = r#"terraform { required_version = "~> 1.0" }"#;
        let files = Files::of(&[("main.tf", text)]);
        let requirements = hcl::requirements(&Configuration {
            files,
            ..Configuration::default()
        });
        let releases = ["1.0.0", "1.1.0", "1.2.0", "2.0.0"].map(|it| Listed {
            version: it.parse().unwrap(),
            published: None,
        });
        let subject = Subject::Engine(EngineKind::Terraform);
        let choices = Choices::new(subject, &requirements, None, &releases, false, |_| true);
        let tightened =
            |added: &str| choices.tightened(Some(added.into()), Some(&releases[1].version));
        assert_eq!(tightened("!= 1.2.0").unwrap(), "~> 1.0, != 1.2.0");
        assert_eq!(tightened(">= 2.0.0").unwrap(), "~> 1.0, <= 1.1.0");
    }
}
