//! The `[release_check]` table.

use std::collections::BTreeMap;
use std::time::Duration;

use globset::{Glob, GlobMatcher};
use serde::Deserialize;

use super::Period;
use crate::model::Version;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ReleaseCheckSettings {
    /// By the release that intends them, so that an entry hides no later break.
    accept: BTreeMap<Version, Vec<Accepted>>,
    pub(crate) apply_time: Period,
}

impl Default for ReleaseCheckSettings {
    fn default() -> Self {
        Self {
            accept: BTreeMap::new(),
            apply_time: Period(Duration::from_mins(2)),
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
struct Accepted(GlobMatcher);

impl TryFrom<String> for Accepted {
    type Error = globset::Error;

    fn try_from(text: String) -> Result<Self, globset::Error> {
        Ok(Self(Glob::new(text.trim())?.compile_matcher()))
    }
}

impl ReleaseCheckSettings {
    /// A build may become any later release, and a prerelease has the breaks of its release.
    pub(crate) fn accepts(&self, id: &str, old: &Version, new: &Version) -> bool {
        let release = Version::new(new.major, new.minor, new.patch);
        let is_crossed = |it: &Version| old < it && (new.is_build() || *it <= release);
        let entries = self.accept.iter().filter(|(it, _)| is_crossed(it));
        entries.flat_map(|(_, all)| all).any(|it| it.0.is_match(id))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_break_is_accepted_only_on_the_way_to_its_release() {
        let settings: ReleaseCheckSettings =
            toml::from_str("[accept]\n'v3.0.0' = [' a_b.c ', 'a_old*']").unwrap();
        for (id, old, new, is_accepted) in [
            ("a_b.c", "2.9.0", "3.0.0", true),
            ("a_b.c", "2.9.0", "3.0.0-rc1", true),
            ("a_b.c", "2.9.0", "0.0.0-build", true),
            ("a_old.d.e", "2.9.0", "3.1.0", true),
            ("a_b.d", "2.9.0", "3.0.0", false),
            ("a_b.c", "2.8.0", "2.9.0", false),
            ("a_b.c", "3.0.0", "0.0.0-build", false),
        ] {
            let accepts = settings.accepts(id, &old.parse().unwrap(), &new.parse().unwrap());
            assert_eq!(accepts, is_accepted, "{id} {old} {new}");
        }
    }
}
