//! Chooses the releases to run from what is claimed and what the source has.

use itertools::Itertools;

use crate::release::{Constraint, Version};

/// Distances back from the newest release, for a report that names none.
const SAMPLED: [usize; 4] = [0, 4, 16, 64];

pub(super) struct Choice {
    pub(super) version: Version,
    /// Worth trying if the failure does not show on `version`.
    pub(super) fallbacks: Vec<Version>,
    /// A clause, set when the claim does not name exactly this release.
    pub(super) why: Option<String>,
}

/// `listed` is oldest first, and not empty.
pub(super) fn choose(
    listed: &[Version],
    wanted: Option<&Version>,
    allowed: &Constraint,
) -> Option<Choice> {
    let Some(wanted) = wanted else {
        return newest(listed, allowed);
    };
    let mut near = nearest(listed, wanted).into_iter();
    let version = near.next()?;
    Some(Choice {
        why: (version != *wanted).then(|| format!("the source does not have {wanted}")),
        fallbacks: near.collect(),
        version,
    })
}

/// The release itself, or else its neighbours, the one with more of the same number first.
pub(super) fn nearest(listed: &[Version], wanted: &Version) -> Vec<Version> {
    if listed.contains(wanted) {
        return vec![wanted.clone()];
    }
    let stable = || listed.iter().filter(|version| !version.is_prerelease());
    let newer = stable().find(|version| *version > wanted);
    let older = stable().rfind(|version| *version < wanted);
    (newer.into_iter().chain(older).cloned())
        .sorted_by_key(|version| {
            (
                version.major != wanted.major,
                (version.major, version.minor) != (wanted.major, wanted.minor),
            )
        })
        .collect()
}

fn newest(listed: &[Version], allowed: &Constraint) -> Option<Choice> {
    let mut candidates = listed
        .iter()
        .rev()
        .filter(|version| allowed.allows(version))
        .collect_vec();
    let which = if candidates.is_empty() {
        candidates = listed
            .iter()
            .rev()
            .sorted_by_key(|version| version.is_prerelease())
            .collect();
        "the source has none that the constraints allow"
    } else {
        "no exact release is named"
    };
    let mut sampled = (SAMPLED
        .iter()
        .filter_map(|distance| candidates.get(*distance)))
    .chain(
        candidates
            .last()
            .filter(|_| *allowed != Constraint::default()),
    )
    .map(|version| (*version).clone())
    .unique();
    Some(Choice {
        version: sampled.next()?,
        fallbacks: sampled.collect(),
        why: Some(which.to_owned()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(wanted: Option<&str>, allowed: &str) -> String {
        let listed = ["0.13.7", "1.3.9", "1.5.2", "1.5.7", "1.6.0-rc1", "2.0.0"]
            .map(|text| text.parse().unwrap());
        let wanted = wanted.map(|text| text.parse().unwrap());
        let allowed = Constraint::for_provider(allowed).unwrap();
        let choice = choose(&listed, wanted.as_ref(), &allowed).unwrap();
        [choice.version]
            .into_iter()
            .chain(choice.fallbacks)
            .join(" ")
    }

    #[test]
    fn the_named_release_beats_the_constraint_and_its_own_line_beats_others() {
        assert_eq!(chosen(Some("1.3.9"), "~> 2.0"), "1.3.9");
        assert_eq!(chosen(Some("1.3.10"), "~> 2.0"), "1.3.9 1.5.2");
        assert_eq!(chosen(Some("1.4.0"), "~> 2.0"), "1.5.2 1.3.9");
        assert_eq!(chosen(Some("1.9.0"), "~> 2.0"), "1.5.7 2.0.0");
    }

    #[test]
    fn a_constraint_gives_its_newest_release_and_then_older_ones() {
        assert_eq!(chosen(None, "~> 1.0"), "1.5.7 1.3.9");
    }
}
