//! Version constraints, by the engines' rules.

use anyhow::Result;

use super::Version;

/// The default allows every release but prereleases.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Constraint {}

impl Constraint {
    pub(crate) fn for_provider(text: &str) -> Result<Self> {
        todo!()
    }

    /// The rules of a module's `version` and of `required_version`.
    pub(crate) fn for_module(text: &str) -> Result<Self> {
        todo!()
    }

    pub(crate) fn and(self, other: Self) -> Self {
        todo!()
    }

    pub(crate) fn allows(&self, version: &Version) -> bool {
        todo!()
    }
}
