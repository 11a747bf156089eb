//! The things that have releases: engines and providers.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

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
        let mut parts = lowered.rsplitn(3, '/');
        let name = parts.next().unwrap_or_default();
        let namespace = parts.next().filter(|it| *it != "-").unwrap_or("hashicorp");
        let public = [EngineKind::Terraform, EngineKind::OpenTofu].map(EngineKind::registry_host);
        let host = parts.next().filter(|host| !public.contains(host));
        let is_word = |word: &str, marks: &str| {
            word.starts_with(|c: char| c.is_ascii_alphanumeric())
                && word
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
        };
        let is_host = |host: &str| match host.split_once(':') {
            Some((name, port)) => is_word(name, ".-") && port.parse::<u16>().is_ok(),
            None => is_word(host, ".-"),
        };
        if !(is_word(name, "_-") && is_word(namespace, "_-") && host.is_none_or(is_host)) {
            return Err(NotAProvider(text.to_owned()));
        }
        Ok(Self {
            host: host.map(str::to_owned),
            namespace: namespace.to_owned(),
            name: name.to_owned(),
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
