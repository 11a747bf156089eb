//! The things that have releases: engines and providers.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::pattern::pattern;

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "lowercase")]
pub(crate) enum EngineKind {
    #[default]
    Terraform,
    OpenTofu,
}

impl EngineKind {
    pub(crate) fn registry_host(self) -> &'static str {
        match self {
            Self::Terraform => "registry.terraform.io",
            Self::OpenTofu => "registry.opentofu.org",
        }
    }
}

impl fmt::Display for EngineKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Terraform => "terraform",
            Self::OpenTofu => "opentofu",
        })
    }
}

/// Lower-case, and safe to use in a path or a URL.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct ProviderId {
    /// `None` for either engine's public registry.
    pub(crate) host: Option<String>,
    pub(crate) namespace: String,
    pub(crate) name: String,
}

impl ProviderId {
    /// Published by the makers of either engine.
    pub(crate) fn is_official(&self) -> bool {
        self.host.is_none() && matches!(self.namespace.as_str(), "hashicorp" | "opentofu")
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a provider address such as hashicorp/aws")]
pub(crate) struct NotAProvider(String);

impl FromStr for ProviderId {
    type Err = NotAProvider;

    /// A bare name means `hashicorp/NAME`, as it does to the engines.
    fn from_str(text: &str) -> Result<Self, NotAProvider> {
        let lowered = text.trim().to_ascii_lowercase();
        let parts = pattern!(r"^(?:(?:([a-z0-9][a-z0-9.-]*(?::[0-9]+)?)/)?([a-z0-9][a-z0-9_-]*|-)/)?([a-z0-9][a-z0-9_-]*)$")
            .captures(&lowered)
            .ok_or_else(|| NotAProvider(text.to_owned()))?;
        let part = |index: usize| parts.get(index).map(|found| found.as_str());
        let public = [EngineKind::Terraform, EngineKind::OpenTofu].map(EngineKind::registry_host);
        Ok(Self {
            host: part(1)
                .filter(|host| !public.contains(host))
                .map(str::to_owned),
            namespace: part(2)
                .filter(|namespace| *namespace != "-")
                .unwrap_or("hashicorp")
                .to_owned(),
            name: parts[3].to_owned(),
        })
    }
}

impl fmt::Display for ProviderId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.host
            .iter()
            .try_for_each(|host| write!(formatter, "{host}/"))?;
        write!(formatter, "{}/{}", self.namespace, self.name)
    }
}

impl TryFrom<String> for ProviderId {
    type Error = NotAProvider;

    fn try_from(text: String) -> Result<Self, NotAProvider> {
        text.parse()
    }
}

impl From<ProviderId> for String {
    fn from(provider: ProviderId) -> Self {
        provider.to_string()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Subject {
    Engine(EngineKind),
    Provider(ProviderId),
}

impl fmt::Display for Subject {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Engine(engine) => engine.fmt(formatter),
            Self::Provider(provider) => provider.fmt(formatter),
        }
    }
}
