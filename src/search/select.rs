//! Chooses the release to run, from what is asked for and what the source has.

use itertools::Itertools;

use crate::model::{Constraint, Subject, Version};

/// Distances back from the newest release, for a report that names none.
const SAMPLED: [usize; 4] = [0, 4, 16, 64];

pub(crate) struct ReleaseRequest<'a> {
    /// Said to be what ran, so it beats the rest.
    pub(crate) named: Option<&'a Version>,
    /// By a lock file or a version file. It counts only within the constraints.
    pub(crate) locked: Option<&'a Version>,
    pub(crate) allowed: &'a Constraint,
    /// Taken in place of the newest, if it is allowed.
    pub(crate) usual: Option<&'a Version>,
}

pub(crate) struct Choice {
    pub(crate) version: Version,
    /// Worth trying if a failure does not show on `version`.
    pub(crate) fallbacks: Vec<Version>,
    pub(crate) basis: Basis,
    /// A lock that the constraints do not allow.
    pub(crate) stale_lock: Option<Version>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Basis {
    Exact,
    /// No exact release was asked for.
    Allowed,
    /// The source lacks this one.
    InPlaceOf(Version),
    /// The source has none within the constraints.
    NotAllowed,
}

impl ReleaseRequest<'_> {
    /// `listed` is oldest first.
    pub(crate) fn resolve(&self, listed: &[Version]) -> Option<Choice> {
        if let [build] = listed
            && build.is_build()
        {
            return Some(Choice {
                version: build.clone(),
                fallbacks: Vec::new(),
                basis: Basis::Exact,
                stale_lock: None,
            });
        }
        let locked = self
            .locked
            .filter(|it| it.is_prerelease() || self.allowed.allows(it));
        let allowed = listed
            .iter()
            .filter(|it| self.allowed.allows(it))
            .cloned()
            .collect_vec();
        let (candidates, basis) = match (self.named.or(locked), self.allowed.highest_bound()) {
            (Some(wanted), _) if listed.contains(wanted) => (vec![wanted.clone()], Basis::Exact),
            (Some(wanted), _) => {
                let is_free = self.named.is_some() || allowed.is_empty();
                (
                    nearest(if is_free { listed } else { &allowed }, wanted),
                    Basis::InPlaceOf(wanted.clone()),
                )
            }
            (None, Some(bound)) if allowed.is_empty() => {
                (nearest(listed, bound), Basis::NotAllowed)
            }
            (None, _) => {
                let usual = self.usual.filter(|it| allowed.contains(it));
                let sampled = SAMPLED
                    .iter()
                    .filter_map(|back| allowed.get(allowed.len().saturating_sub(back + 1)));
                let majors = allowed.iter().rev().unique_by(|it| it.major).take(3);
                let oldest = allowed
                    .first()
                    .filter(|_| *self.allowed != Constraint::default());
                (
                    usual
                        .into_iter()
                        .chain(sampled)
                        .chain(majors)
                        .chain(oldest)
                        .unique()
                        .cloned()
                        .collect(),
                    Basis::Allowed,
                )
            }
        };
        let mut candidates = candidates.into_iter();
        Some(Choice {
            version: candidates.next()?,
            fallbacks: candidates.collect(),
            basis,
            stale_lock: self.locked.filter(|_| locked.is_none()).cloned(),
        })
    }
}

impl Choice {
    /// A sentence for each way in which this is not what the configuration asks for.
    pub(crate) fn notes(&self, subject: &Subject) -> impl Iterator<Item = String> {
        let stale = self.stale_lock.as_ref().map(|it| format!("{subject} is pinned at {it}, which the constraints do not allow, so the pin was not used."));
        let lack = match &self.basis {
            Basis::Exact | Basis::Allowed => None,
            Basis::InPlaceOf(wanted) => Some(format!("lacks {subject} {wanted}")),
            Basis::NotAllowed => Some(format!("has no {subject} within the constraints")),
        };
        let lack = lack.map(|it| {
            format!(
                "The source {it}, so the nearest release, {}, was used.",
                self.version
            )
        });
        stale.into_iter().chain(lack)
    }
}

/// The release itself, or else its neighbours, the one with more of the same number first.
/// Of two as near, the later one has all that a configuration uses.
pub(crate) fn nearest(listed: &[Version], wanted: &Version) -> Vec<Version> {
    if listed.contains(wanted) {
        return vec![wanted.clone()];
    }
    let stable = || listed.iter().filter(|version| !version.is_prerelease());
    let newer = stable().find(|version| *version > wanted);
    let older = stable().rfind(|version| *version < wanted);
    let distance = |it: &Version| {
        (
            it.major.abs_diff(wanted.major),
            (it.major, it.minor) != (wanted.major, wanted.minor),
        )
    };
    newer
        .into_iter()
        .chain(older)
        .cloned()
        .sorted_by_key(distance)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_named_release_beats_the_constraint_which_beats_the_lock() {
        let listed = [
            "0.13.7",
            "1.3.9",
            "1.5.2",
            "1.5.7",
            "1.6.0-rc1",
            "2.0.0",
            "5.0.0",
        ];
        let listed = listed.map(|text| text.parse().unwrap());
        for (named, locked, allowed, expected, notes) in [
            ("1.3.9", "", "~> 2.0", "1.3.9", 0),
            ("1.3.10", "", "~> 2.0", "1.3.9 1.5.2", 1),
            ("1.4.0", "", "", "1.5.2 1.3.9", 1),
            ("3.1.0", "", "", "2.0.0 5.0.0", 1),
            ("", "", "~> 1.0", "1.5.7 1.3.9", 0),
            ("", "", "", "5.0.0 1.3.9 0.13.7 2.0.0 1.5.7", 0),
            ("", "1.5.2", ">= 1.0", "1.5.2", 0),
            ("", "1.9.0", "~> 1.0", "1.5.7", 1),
            ("", "0.13.7", "~> 1.0", "1.5.7 1.3.9", 1),
            ("", "", "~> 3.0", "2.0.0 5.0.0", 1),
        ] {
            let (named, locked) = (named.parse().ok(), locked.parse().ok());
            let request = ReleaseRequest {
                named: named.as_ref(),
                locked: locked.as_ref(),
                allowed: &Constraint::for_provider(allowed).unwrap(),
                usual: None,
            };
            let choice = request.resolve(&listed).unwrap();
            let subject = Subject::Provider("aws".parse().unwrap());
            assert_eq!(choice.notes(&subject).count(), notes, "{expected}");
            assert_eq!(
                [choice.version].iter().chain(&choice.fallbacks).join(" "),
                expected
            );
        }
    }
}
