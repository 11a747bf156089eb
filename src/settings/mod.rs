//! What a run was told: flags, then `TFSLEUTH_*`, then `tfsleuth.toml`, then the defaults.

mod bisect;
mod canary;
mod check;
mod github;
mod limits;
mod trust;

use std::path::PathBuf;

use url::Url;

pub(crate) use self::bisect::*;
pub(crate) use self::canary::*;
pub(crate) use self::check::*;
pub(crate) use self::github::*;
pub(crate) use self::limits::Limits;
pub(crate) use self::trust::{AllowList, Trust};
use crate::environment::CustomService;
use crate::release::{EngineKind, Version};

#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub(crate) source: Source,
    pub(crate) engine_source: EngineSource,
    pub(crate) registry_url: Option<Url>,
    pub(crate) engine: Option<EngineChoice>,
    pub(crate) sandbox: SandboxChoice,
    /// The Docker sandbox's image, if not the default.
    pub(crate) image: Option<String>,
    pub(crate) jobs: usize,
    pub(crate) cache_dir: PathBuf,
    pub(crate) cache_limit: u64,
    pub(crate) fresh: bool,
    /// Off means that the engine starts providers the ordinary way.
    pub(crate) provider_host: bool,
    pub(crate) minimise: bool,
    pub(crate) limits: Limits,
    pub(crate) allow: AllowList,
    pub(crate) services: Vec<CustomService>,
    pub(crate) bisect: BisectSettings,
    pub(crate) check: CheckSettings,
    pub(crate) roots: Vec<RootSettings>,
    pub(crate) canary: CanarySettings,
    pub(crate) github: GithubSettings,
}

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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SandboxChoice {
    Auto,
    Bubblewrap,
    Docker,
}

impl Settings {
    pub(crate) fn defaults(cache_dir: PathBuf) -> Self {
        Self {
            source: Source::Registry,
            engine_source: EngineSource::Registry,
            registry_url: None,
            engine: None,
            sandbox: SandboxChoice::Auto,
            image: None,
            jobs: std::thread::available_parallelism().map_or(1, usize::from),
            cache_dir,
            cache_limit: 8 << 30,
            fresh: false,
            provider_host: true,
            minimise: true,
            limits: Limits::default(),
            allow: AllowList::default(),
            services: Vec::new(),
            bisect: BisectSettings::default(),
            check: CheckSettings::default(),
            roots: Vec::new(),
            canary: CanarySettings::default(),
            github: GithubSettings::default(),
        }
    }
}
