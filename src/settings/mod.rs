//! What a run was told: flags, then `TFSLEUTH_*`, then `tfsleuth.toml`, then the defaults.

mod bisect;
mod canary;
mod check;
mod file;
mod github;
mod limits;
mod options;
mod release_check;
mod services;
#[cfg(test)]
mod tests;
mod trust;
mod values;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use url::Url;

pub(crate) use self::bisect::*;
pub(crate) use self::canary::*;
pub(crate) use self::check::*;
pub(crate) use self::file::{FILE_NAME, SettingsFile};
pub(crate) use self::github::*;
pub(crate) use self::options::{Options, variable};
use self::release_check::ReleaseCheckSettings;
pub(crate) use self::trust::{AllowList, Trust};
pub(crate) use self::values::*;
use crate::model::ProviderId;
use crate::model::{BisectSettings, CustomService, Limits, bad_input};

#[derive(Clone, Debug)]
pub(crate) struct Settings {
    /// The folder of `tfsleuth.toml`, or else the working directory. Paths in the tables are relative to it.
    pub(crate) folder: PathBuf,
    pub(crate) source: Source,
    pub(crate) engine_source: EngineSource,
    pub(crate) registry_url: Option<Url>,
    pub(crate) engine: Option<EngineChoice>,
    pub(crate) sandbox: SandboxChoice,
    /// The Docker sandbox's image, if not the default.
    pub(crate) image: Option<String>,
    pub(crate) jobs: usize,
    /// Otherwise a search runs more probes than there are cores, while they sleep.
    pub(crate) is_jobs_given: bool,
    pub(crate) cache_dir: PathBuf,
    pub(crate) cache_limit: u64,
    pub(crate) is_cache_limit_given: bool,
    pub(crate) fresh: bool,
    /// Off means that the engine starts providers the ordinary way.
    pub(crate) provider_host: bool,
    pub(crate) minimise: bool,
    /// Local builds, each in place of all the releases of its provider.
    pub(crate) provider_binaries: BTreeMap<ProviderId, PathBuf>,
    pub(crate) limits: Limits,
    pub(crate) allow: AllowList,
    pub(crate) services: Vec<CustomService>,
    pub(crate) bisect: BisectSettings,
    pub(crate) check: CheckSettings,
    pub(crate) roots: Vec<RootSettings>,
    pub(crate) canary: CanarySettings,
    pub(crate) release_check: ReleaseCheckSettings,
    pub(crate) github: GithubSettings,
}

impl Settings {
    pub(crate) fn defaults(cache_dir: PathBuf) -> Self {
        Self {
            folder: PathBuf::from("."),
            source: Source::Registry,
            engine_source: EngineSource::Registry,
            registry_url: None,
            engine: None,
            sandbox: SandboxChoice::Auto,
            image: None,
            jobs: std::thread::available_parallelism().map_or(1, usize::from),
            cache_dir,
            cache_limit: 8 << 30,
            is_jobs_given: false,
            is_cache_limit_given: false,
            fresh: false,
            provider_host: true,
            minimise: true,
            provider_binaries: BTreeMap::new(),
            limits: Limits::default(),
            allow: AllowList::default(),
            services: Vec::new(),
            bisect: BisectSettings::default(),
            check: CheckSettings::default(),
            roots: Vec::new(),
            canary: CanarySettings::default(),
            release_check: ReleaseCheckSettings::default(),
            github: GithubSettings::default(),
        }
    }

    /// Whether an apply of the provider's can really run here.
    pub(crate) fn serves(&self, provider: &ProviderId) -> bool {
        let mut custom = self.services.iter().flat_map(|it| &it.providers);
        provider.facts().is_served() || custom.any(|it| it.name == provider.name)
    }

    /// Lays `options` over `TFSLEUTH_*`, and that over the file.
    pub(crate) fn resolve(options: Options, file: Option<SettingsFile>) -> Result<Self> {
        let here = std::env::current_dir().unwrap_or_else(|_| ".".into());
        let given = options.over(Options::from_variables("TFSLEUTH_")?);
        Self::layered(given.relative_to(&here), file, here)
    }

    fn layered(given: Options, file: Option<SettingsFile>, here: PathBuf) -> Result<Self> {
        let folder = file.as_ref().map_or(here, |file| file.folder.clone());
        let file = file.unwrap_or_default();
        let options = given.over(file.options());
        let defaults = Self::defaults(options.cache_dir.map_or_else(default_cache_dir, Ok)?);
        let source = options.source.unwrap_or(defaults.source);
        let engine_source = options.engine_source.unwrap_or(match source {
            Source::Registry => EngineSource::Registry,
            Source::CondaForge => EngineSource::CondaForge,
            Source::MirrorDirectory(_) | Source::MirrorUrl(_) => EngineSource::Path,
        });
        if let Source::MirrorDirectory(path) = &source {
            require_folder(path, "the source", "registry, conda-forge, a URL")?;
        }
        if let EngineSource::Directory(path) = &engine_source {
            require_folder(path, "the engine source", "registry, conda-forge")?;
        }
        let provider_binaries: BTreeMap<_, _> = options
            .provider_binaries
            .into_iter()
            .map(|it| (it.provider, it.path))
            .collect();
        if let Some((provider, path)) = provider_binaries.iter().find(|(_, path)| !path.is_file()) {
            return Err(bad_input(format!(
                "the build of {provider} must be a file, and there is no file {}",
                path.display()
            )));
        }
        for service in &file.services {
            let refuse = |why| bad_input(format!("{FILE_NAME}: {why}"));
            service.validate().map_err(refuse)?;
        }
        Ok(Self {
            folder,
            source,
            engine_source,
            registry_url: options.registry_url.map(|address| address.0),
            engine: options.engine,
            sandbox: options.sandbox.unwrap_or(defaults.sandbox),
            image: options.image,
            jobs: options.jobs.map_or(defaults.jobs, |jobs| jobs.0),
            is_jobs_given: options.jobs.is_some(),
            is_cache_limit_given: options.cache_limit.is_some(),
            cache_dir: defaults.cache_dir,
            cache_limit: options
                .cache_limit
                .map_or(defaults.cache_limit, |size| size.0),
            fresh: options.fresh.map_or(defaults.fresh, |on| on.0),
            provider_host: options
                .provider_host
                .map_or(defaults.provider_host, |on| on.0),
            minimise: options.minimise.map_or(defaults.minimise, |on| on.0),
            provider_binaries,
            limits: file.limits.resolve()?,
            allow: file.allow,
            services: file.services,
            bisect: file.bisect,
            check: file.check,
            roots: file.roots,
            canary: file.canary,
            release_check: file.release_check,
            github: file.github,
        })
    }
}

/// A misspelt keyword reads as a folder, so the message names the keywords too.
fn require_folder(path: &Path, what: &str, keywords: &str) -> Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    Err(bad_input(format!(
        "{what} must be {keywords} or a folder, and there is no folder {}",
        path.display()
    )))
}

fn default_cache_dir() -> Result<PathBuf> {
    std::env::var_os("XDG_CACHE_HOME")
        .map(PathBuf::from)
        .filter(|folder| folder.is_absolute())
        .or_else(|| Some(std::env::home_dir()?.join(".cache")))
        .map(|folder| folder.join("tfsleuth"))
        .ok_or_else(|| bad_input("there is no home folder for the cache: set --cache-dir"))
}
