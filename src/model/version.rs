//! Release numbers.

use std::fmt;
use std::str::FromStr;

use anyhow::Result;
use serde::{Deserialize, Serialize};

const BUILD: &str = "build";

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a version such as 1.2.3")]
pub(crate) struct NotAVersion(String);

impl From<Version> for String {
    fn from(version: Version) -> Self {
        version.to_string()
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Listed {
    pub(crate) version: Version,
    pub(crate) published: Option<jiff::Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct Version(semver::Version);

impl Version {
    pub(crate) const fn new(major: u64, minor: u64, patch: u64) -> Self {
        Self(semver::Version::new(major, minor, patch))
    }

    pub(crate) fn is_prerelease(&self) -> bool {
        !self.pre.is_empty()
    }

    /// Stands for a local build, which has no number. `commit` tells one build from another.
    pub(crate) fn of_build(commit: Option<&str>) -> Self {
        let mut version = semver::Version::new(0, 0, 0);
        let name = commit.map_or(BUILD.to_owned(), |it| format!("{BUILD}.g{it:.12}"));
        version.pre = name.parse().unwrap_or_default();
        Self(version)
    }

    pub(crate) fn is_build(&self) -> bool {
        (self.major, self.minor, self.patch) == (0, 0, 0) && self.pre.starts_with(BUILD)
    }
}

impl std::ops::Deref for Version {
    type Target = semver::Version;

    fn deref(&self) -> &semver::Version {
        &self.0
    }
}

impl FromStr for Version {
    type Err = NotAVersion;

    fn from_str(text: &str) -> Result<Self, NotAVersion> {
        let bare = text.trim().strip_prefix(['v', 'V']).unwrap_or(text.trim());
        let mut version = semver::Version::parse(bare).map_err(|_| NotAVersion(text.to_owned()))?;
        // The engines ignore it when they compare releases.
        version.build = semver::BuildMetadata::EMPTY;
        Ok(Self(version))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl TryFrom<String> for Version {
    type Error = NotAVersion;

    fn try_from(text: String) -> Result<Self, NotAVersion> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prereleases_sort_by_number_and_before_their_release() {
        let [early, late, release] = ["1.0.0-beta.2", "v1.0.0-beta.10", "1.0.0+ent"]
            .map(|text| text.parse::<Version>().unwrap());
        assert!(early < late && late < release && release == Version::new(1, 0, 0));
    }
}
