//! A repository's owner and name.

use crate::model::bad_input;
use crate::text::pattern;
use anyhow::Result;
use serde::Deserialize;
use std::fmt;

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(in crate::github) struct RepositoryName {
    pub(in crate::github) owner: String,
    pub(in crate::github) name: String,
}

impl TryFrom<String> for RepositoryName {
    type Error = anyhow::Error;

    fn try_from(text: String) -> Result<Self> {
        let parts = pattern!(r"^([A-Za-z0-9_-]+)/([A-Za-z0-9_.-]+)$")
            .captures(&text)
            .ok_or_else(|| bad_input(format!("{text:?} is not a repository's OWNER/NAME")))?;
        Ok(Self {
            owner: parts[1].to_owned(),
            name: parts[2].to_owned(),
        })
    }
}

impl fmt::Display for RepositoryName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.owner, self.name)
    }
}
