//! The few fields that tfsleuth reads, alike in the API's answers and in events.

use std::fmt;

use jiff::Timestamp;
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};

/// GitHub sends null for an empty body and for a deleted account.
fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(in crate::github) struct User {
    pub(in crate::github) login: String,
    #[serde(rename = "type")]
    kind: String,
}

impl User {
    pub(in crate::github) fn is_bot(&self) -> bool {
        self.kind == "Bot"
    }

    pub(in crate::github) fn is(&self, login: &str) -> bool {
        !login.is_empty() && self.login.eq_ignore_ascii_case(login)
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged)]
enum Label {
    Named { name: String },
    Bare(String),
}

impl Label {
    /// GitHub's label names ignore case.
    fn is(&self, wanted: &str) -> bool {
        let (Self::Named { name } | Self::Bare(name)) = self;
        name.to_lowercase() == wanted.trim().to_lowercase()
    }
}

#[derive(Clone, Debug, Deserialize)]
pub(in crate::github) struct Issue {
    pub(in crate::github) number: u64,
    #[serde(default, deserialize_with = "or_default")]
    pub(in crate::github) title: String,
    #[serde(default, deserialize_with = "or_default")]
    pub(in crate::github) body: String,
    #[serde(default, deserialize_with = "or_default")]
    pub(in crate::github) user: User,
    #[serde(default, deserialize_with = "or_default")]
    labels: Vec<Label>,
    state: Option<String>,
    pub(in crate::github) created_at: Option<Timestamp>,
    pub(in crate::github) updated_at: Option<Timestamp>,
    pull_request: Option<IgnoredAny>,
}

impl Issue {
    pub(in crate::github) fn is_open(&self) -> bool {
        self.state.as_deref() != Some("closed")
    }

    pub(in crate::github) fn is_pull_request(&self) -> bool {
        self.pull_request.is_some()
    }

    pub(in crate::github) fn has_label(&self, name: &str) -> bool {
        self.labels.iter().any(|label| label.is(name))
    }
}

#[derive(Clone, Debug, Deserialize)]
pub(in crate::github) struct Comment {
    pub(in crate::github) id: u64,
    pub(in crate::github) updated_at: Option<Timestamp>,
    #[serde(default, deserialize_with = "or_default")]
    pub(in crate::github) body: String,
    #[serde(default, deserialize_with = "or_default")]
    pub(in crate::github) user: User,
}

#[derive(Clone, Debug, Deserialize)]
pub(in crate::github) struct PullRequest {
    #[serde(flatten)]
    pub(in crate::github) issue: Issue,
    pub(in crate::github) head: Branch,
    pub(in crate::github) base: Branch,
    /// Of an event: the label that it adds, and who did.
    #[serde(skip)]
    pub(in crate::github) labeled: Option<(String, String)>,
}

impl PullRequest {
    /// A head repository that was deleted was a fork.
    pub(in crate::github) fn is_from_fork(&self) -> bool {
        self.head.repo.is_none() || self.head.repo != self.base.repo
    }
}

#[derive(Clone, Debug, Deserialize)]
pub(in crate::github) struct Branch {
    pub(in crate::github) sha: Sha,
    pub(in crate::github) repo: Option<RepositoryRef>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub(in crate::github) struct RepositoryRef {
    pub(in crate::github) full_name: String,
}

/// A commit's full name, safe in a URL and as an argument to git.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub(in crate::github) struct Sha(String);

impl Sha {
    pub(in crate::github) fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Sha {
    type Error = anyhow::Error;

    fn try_from(text: String) -> anyhow::Result<Self> {
        anyhow::ensure!(
            matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit()),
            "{text:?} is not the full name of a commit"
        );
        Ok(Self(text))
    }
}

impl fmt::Display for Sha {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}
