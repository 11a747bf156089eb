//! The settings that a flag, a variable and the settings file can all give.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::Result;
use clap::ArgAction;
use clap::builder::{BoolValueParser, TypedValueParser};

use super::{
    Count, EngineChoice, EngineSource, SandboxChoice, Size, Source, Switch, WebAddress, anchored,
};
use crate::model::bad_input;
use crate::settings::ProviderBinary;

/// One layer of settings. What it leaves unset comes from the layer below.
#[derive(Clone, Debug, Default, PartialEq, clap::Args)]
#[command(next_help_heading = "Common options", about = None, long_about = None)]
pub(crate) struct Options {
    /// Where releases come from: registry (default), conda-forge, or a mirror's folder or URL
    #[arg(long, global = true)]
    pub(crate) source: Option<Source>,
    /// terraform or opentofu, with or without @VERSION [default: what the input names]
    #[arg(long, global = true)]
    pub(crate) engine: Option<EngineChoice>,
    /// Where engines come from: registry, conda-forge or a folder [default: as --source; with a mirror, PATH]
    #[arg(long, global = true, value_name = "SOURCE")]
    pub(crate) engine_source: Option<EngineSource>,
    /// Another address for the registry
    #[arg(long, global = true, value_name = "URL")]
    pub(crate) registry_url: Option<WebAddress>,
    /// What isolates each probe [default: auto]
    #[arg(long, global = true, ignore_case = true)]
    pub(crate) sandbox: Option<SandboxChoice>,
    /// The Docker sandbox's image
    #[arg(long, global = true, value_name = "REF")]
    pub(crate) image: Option<String>,
    /// How many probes run at once [default: one for each core]
    #[arg(long, global = true, value_name = "N")]
    pub(crate) jobs: Option<Count>,
    /// Where downloads and results are kept [default: ~/.cache/tfsleuth]
    #[arg(long, global = true, value_name = "DIR")]
    pub(crate) cache_dir: Option<PathBuf>,
    /// The most that the cache may hold [default: 8GiB]
    #[arg(long, global = true, value_name = "SIZE")]
    pub(crate) cache_limit: Option<Size>,
    /// Reuse downloads, but no earlier probe's result
    #[arg(long, global = true, action = ArgAction::Set, num_args = 0, default_missing_value = "true", value_parser = switch())]
    pub(crate) fresh: Option<Switch>,
    /// Let the engine start providers anew for each command, which is slower
    #[arg(long = "no-provider-host", global = true, action = ArgAction::Set, num_args = 0, default_missing_value = "false", value_parser = switch())]
    pub(crate) provider_host: Option<Switch>,
    /// Do not look for the smallest configuration that fails
    #[arg(long = "no-minimise", alias = "no-minimize", global = true, action = ArgAction::Set, num_args = 0, default_missing_value = "false", value_parser = switch())]
    pub(crate) minimise: Option<Switch>,
    /// A local build that stands in for this provider; may be repeated
    #[arg(long = "provider-binary", global = true, value_name = "NS/NAME=PATH")]
    pub(crate) provider_binaries: Vec<ProviderBinary>,
}

fn switch() -> impl TypedValueParser<Value = Switch> {
    BoolValueParser::new().map(Switch)
}

impl Options {
    /// Reads this process's variables, such as `TFSLEUTH_SOURCE` for the prefix `TFSLEUTH_`.
    pub(crate) fn from_variables(prefix: &str) -> Result<Self> {
        Ok(Self {
            source: variable(prefix, "SOURCE")?,
            engine: variable(prefix, "ENGINE")?,
            engine_source: variable(prefix, "ENGINE_SOURCE")?,
            registry_url: variable(prefix, "REGISTRY_URL")?,
            sandbox: variable(prefix, "SANDBOX")?,
            image: variable(prefix, "IMAGE")?,
            jobs: variable(prefix, "JOBS")?,
            cache_dir: variable(prefix, "CACHE_DIR")?,
            cache_limit: variable(prefix, "CACHE_LIMIT")?,
            fresh: variable(prefix, "FRESH")?,
            provider_host: variable(prefix, "PROVIDER_HOST")?,
            minimise: variable(prefix, "MINIMISE")?,
            provider_binaries: provider_binaries(prefix)?,
        })
    }

    pub(super) fn over(self, below: Self) -> Self {
        Self {
            source: self.source.or(below.source),
            engine: self.engine.or(below.engine),
            engine_source: self.engine_source.or(below.engine_source),
            registry_url: self.registry_url.or(below.registry_url),
            sandbox: self.sandbox.or(below.sandbox),
            image: self.image.or(below.image),
            jobs: self.jobs.or(below.jobs),
            cache_dir: self.cache_dir.or(below.cache_dir),
            cache_limit: self.cache_limit.or(below.cache_limit),
            fresh: self.fresh.or(below.fresh),
            provider_host: self.provider_host.or(below.provider_host),
            minimise: self.minimise.or(below.minimise),
            provider_binaries: [below.provider_binaries, self.provider_binaries].concat(),
        }
    }

    pub(super) fn relative_to(mut self, folder: &Path) -> Self {
        if let Some(Source::MirrorDirectory(path)) = &mut self.source {
            *path = anchored(folder, path);
        }
        if let Some(EngineSource::Directory(path)) = &mut self.engine_source {
            *path = anchored(folder, path);
        }
        for binary in &mut self.provider_binaries {
            binary.path = anchored(folder, &binary.path);
        }
        self.cache_dir = self.cache_dir.map(|path| anchored(folder, &path));
        self
    }
}

/// An empty variable is unset, since that is how a workflow passes an input that was left out.
pub(crate) fn variable<T>(prefix: &str, key: &str) -> Result<Option<T>>
where
    T: FromStr<Err: std::fmt::Display>,
{
    let name = format!("{prefix}{key}");
    let value = std::env::var_os(&name).unwrap_or_default();
    let text = value
        .to_str()
        .ok_or_else(|| bad_input(format!("{name} is not UTF-8 text")))?
        .trim();
    let parsed = (!text.is_empty()).then(|| text.parse()).transpose();
    parsed.map_err(|error| bad_input(format!("{name} is {text:?}: {error}")))
}

/// One a line.
fn provider_binaries(prefix: &str) -> Result<Vec<ProviderBinary>> {
    let text: String = variable(prefix, "PROVIDER_BINARY")?.unwrap_or_default();
    let lines = text.lines().filter(|line| !line.trim().is_empty());
    lines
        .map(|line| {
            line.parse().map_err(|error| {
                bad_input(format!("{prefix}PROVIDER_BINARY has {line:?}: {error}"))
            })
        })
        .collect()
}
