//! Values that are spelled the same way in a flag, a variable and the settings file.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Deserializer, de};
use url::Url;

use crate::model::ProviderId;
use crate::model::{EngineKind, Version};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Source {
    Registry,
    CondaForge,
    MirrorDirectory(PathBuf),
    MirrorUrl(Url),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum EngineSource {
    Registry,
    CondaForge,
    Directory(PathBuf),
    /// The one engine on `PATH`.
    Path,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct EngineChoice {
    pub(crate) kind: EngineKind,
    pub(crate) version: Option<Version>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum SandboxChoice {
    Auto,
    Bubblewrap,
    Docker,
}

/// A number of bytes, such as `8GiB`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Size(pub(crate) u64);

/// A length of time with its unit, such as `10m` or `3 days`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Period(pub(crate) Duration);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Count(pub(crate) usize);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Switch(pub(crate) bool);

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct WebAddress(pub(crate) Url);

impl FromStr for Source {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Ok(match keyword(text).as_str() {
            "" => return Err("expected registry, conda-forge, a folder or a URL".into()),
            "registry" => Self::Registry,
            "conda-forge" => Self::CondaForge,
            _ if text.contains("://") => Self::MirrorUrl(text.parse::<WebAddress>()?.0),
            _ => Self::MirrorDirectory(text.into()),
        })
    }
}

impl FromStr for EngineSource {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.parse() {
            Ok(Source::Registry) => Ok(Self::Registry),
            Ok(Source::CondaForge) => Ok(Self::CondaForge),
            Ok(Source::MirrorDirectory(folder)) => Ok(Self::Directory(folder)),
            _ => Err("expected registry, conda-forge or a folder".into()),
        }
    }
}

impl FromStr for EngineChoice {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, version) = text
            .split_once('@')
            .map_or((text, None), |(name, version)| (name, Some(version)));
        let kind = match keyword(name).as_str() {
            "terraform" => EngineKind::Terraform,
            "opentofu" | "tofu" => EngineKind::OpenTofu,
            _ => return Err("expected terraform or opentofu, with or without @VERSION".into()),
        };
        let version = version.map(Version::from_str).transpose();
        let version = version.map_err(|error| error.to_string())?;
        Ok(Self { kind, version })
    }
}

impl FromStr for SandboxChoice {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        clap::ValueEnum::from_str(text.trim(), true)
            .map_err(|_| "expected auto, bubblewrap or docker".into())
    }
}

impl FromStr for Size {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim().parse::<bytesize::ByteSize>() {
            Ok(size) if (1..=1 << 60).contains(&size.as_u64()) => Ok(Self(size.as_u64())),
            _ => Err("expected a size above zero, such as 512MiB or 8GiB".into()),
        }
    }
}

impl FromStr for Period {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse = || {
            let span: jiff::Span = keyword(text).parse().ok()?;
            let days = jiff::SpanRelativeTo::days_are_24_hours();
            span.to_duration(days).ok()?.try_into().ok()
        };
        parse()
            .map(Self)
            .ok_or_else(|| "expected a time with its unit, such as 90s, 10m, 2h or 3d".into())
    }
}

impl FromStr for Count {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim().parse() {
            Ok(count @ 1..=100_000_000) => Ok(Self(count)),
            _ => Err("expected a whole number from 1 to 100000000".into()),
        }
    }
}

impl FromStr for Switch {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match keyword(text).as_str() {
            "true" | "yes" | "on" | "1" => Ok(Self(true)),
            "false" | "no" | "off" | "0" => Ok(Self(false)),
            _ => Err("expected true or false".into()),
        }
    }
}

impl FromStr for WebAddress {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Url::parse(text.trim())
            .ok()
            .filter(|url| matches!(url.scheme(), "https" | "http"))
            .map(Self)
            .ok_or_else(|| "expected a URL that starts with https:// or http://".into())
    }
}

fn keyword(text: &str) -> String {
    text.trim().to_ascii_lowercase()
}

/// No shell expands the `~` in a file or a workflow.
pub(super) fn anchored(folder: &Path, path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => folder.join(path),
    }
}

/// TOML's strings, numbers and booleans, as they would be typed after a flag.
fn spelled<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    match toml::Value::deserialize(deserializer)? {
        toml::Value::String(text) => Ok(text),
        toml::Value::Array(_) | toml::Value::Table(_) => {
            Err(de::Error::custom("expected a single value"))
        }
        scalar => Ok(scalar.to_string()),
    }
}

/// One of an enum's words, in any case.
pub(super) fn any_case<'de, D: Deserializer<'de>, T: de::DeserializeOwned>(
    deserializer: D,
) -> Result<T, D::Error> {
    let word = toml::Value::String(keyword(&spelled(deserializer)?));
    word.try_into()
        .map_err(|error: toml::de::Error| de::Error::custom(error.message()))
}

macro_rules! deserialize_as_spelled {
    ($($value:ty),*) => {$(
        impl<'de> Deserialize<'de> for $value {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                spelled(deserializer)?.parse().map_err(de::Error::custom)
            }
        }
    )*};
}

deserialize_as_spelled!(Source, EngineSource, EngineChoice, SandboxChoice);
deserialize_as_spelled!(Size, Period, Count, Switch, WebAddress);

impl fmt::Display for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Registry => formatter.write_str("registry"),
            Self::CondaForge => formatter.write_str("conda-forge"),
            Self::MirrorDirectory(_) | Self::MirrorUrl(_) => formatter.write_str("mirror"),
        }
    }
}

/// `NS/NAME=PATH`: a local build of a provider.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ProviderBinary {
    pub(crate) provider: ProviderId,
    pub(crate) path: PathBuf,
}

impl FromStr for ProviderBinary {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (provider, path) = text
            .split_once('=')
            .filter(|(_, path)| !path.trim().is_empty())
            .ok_or("expected NS/NAME=PATH, such as hashicorp/aws=./terraform-provider-aws")?;
        Ok(Self {
            provider: provider
                .parse::<ProviderId>()
                .map_err(|error| error.to_string())?,
            path: path.trim().into(),
        })
    }
}
