//! Sends each request to the one source that the settings name. There is no fall-back.

mod builds;
mod dates;
mod notes;

pub(crate) use self::builds::{Build, Builder};

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::sync::Mutex;

use anyhow::Result;
use url::Url;

use super::conda::CondaForge;
use super::credentials::Credentials;
use super::http::{Http, Outage, Patience, Refusal, shown};
use super::local::LocalReleases;
use super::memo::Memo;
use super::module::Modules;
use super::network_mirror::NetworkMirror;
use super::registry::Registries;
use super::release_index::ReleaseIndex;
use super::{Installed, RemoteModule, SourceContext, Store, layout, local};
use crate::model::protocol::TERRAGRUNT;
use crate::model::{
    EngineKind, Fetched, Listed, Program, ProviderId, Subject, Version, bad_input, ready,
};
use crate::release::terragrunt;
use crate::settings::{EngineSource, Settings, Source, Trust};
use crate::system::progress::Progress;

/// Everything that a run downloads comes through here. Clones share one store and one set of listings.
#[derive(Clone)]
pub(crate) struct Releases(Arc<Sources>);

struct Sources {
    settings: Settings,
    trust: Trust,
    context: Arc<SourceContext>,
    conda: CondaForge,
    registries: Arc<Registries>,
    modules: Modules,
    changelogs: Memo<(ProviderId, String), Option<Arc<[u8]>>>,
    listings: Memo<(EngineKind, Subject), Fetched<Vec<Listed>>>,
    local_engines: Memo<EngineKind, LocalReleases>,
    programs: Memo<Program, Installed>,
    builds: Mutex<HashMap<(ProviderId, Version), Installed>>,
}

/// Where one subject comes from.
enum Route<'a> {
    CondaForge,
    Registry(&'a ProviderId),
    NetworkMirror(&'a Url, &'a ProviderId),
    MirrorDirectory(&'a Path, &'a ProviderId),
    ReleaseIndex(EngineKind),
    /// In a folder, or else on `PATH`.
    LocalEngine(EngineKind, Option<&'a Path>),
}

impl Releases {
    /// Touches neither disk nor network.
    pub(crate) fn new(settings: &Settings, trust: Trust, progress: Progress) -> Result<Self> {
        let variables = std::env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        });
        Ok(Self::with(
            settings,
            trust,
            SourceContext {
                store: Store::new(&settings.cache_dir, settings.cache_limit)?,
                http: Http::new(Patience::default(), progress.clone()),
                credentials: Credentials::new(trust, variables),
                progress,
            },
        ))
    }

    pub(super) fn with(settings: &Settings, trust: Trust, context: SourceContext) -> Self {
        let context = Arc::new(context);
        let registries = Arc::new(Registries::new(
            Arc::clone(&context),
            settings.registry_url.clone(),
        ));
        Self(Arc::new(Sources {
            settings: settings.clone(),
            trust,
            conda: CondaForge::new(Arc::clone(&context)),
            modules: Modules::new(
                Arc::clone(&context),
                Arc::clone(&registries),
                settings,
                trust,
            ),
            registries,
            context,
            listings: Memo::default(),
            local_engines: Memo::default(),
            programs: Memo::default(),
            builds: Mutex::default(),
            changelogs: Memo::default(),
        }))
    }

    pub(crate) fn store(&self) -> &Store {
        &self.0.context.store
    }

    /// Oldest first, prereleases included. The engine decides which registry is the default.
    pub(crate) async fn list(
        &self,
        engine: EngineKind,
        subject: &Subject,
    ) -> Result<Fetched<Vec<Listed>>> {
        if matches!(subject, Subject::Provider(it) if self.0.settings.provider_binaries.contains_key(it))
        {
            return Ok(Fetched::Ready(undated([Version::of_build(None)])));
        }
        ready!(self.0.admit(subject));
        let listing = self
            .0
            .listings
            .get(
                (engine, subject.clone()),
                Box::pin(self.0.list(engine, subject)),
            )
            .await;
        listing.map_err(|error| self.0.advise(subject, error))
    }

    /// Dropping the future abandons the download and leaves nothing behind.
    pub(crate) async fn fetch(
        &self,
        engine: EngineKind,
        subject: &Subject,
        version: &Version,
    ) -> Result<Fetched<Installed>> {
        if let Some(build) = self.local_build(subject, version).await? {
            return Ok(Fetched::Ready(build));
        }
        ready!(self.0.admit(subject));
        let fetched = Box::pin(self.0.fetch(engine, subject, version)).await;
        fetched.map_err(|error| self.0.advise(subject, error))
    }

    /// Whether fetching it would download nothing. Cheap, and only a hint.
    pub(crate) fn is_on_disk(
        &self,
        engine: EngineKind,
        subject: &Subject,
        version: &Version,
    ) -> bool {
        let key = match self.0.route(subject) {
            Route::CondaForge => CondaForge::key(subject, version),
            Route::MirrorDirectory(..) | Route::LocalEngine(..) => return true,
            Route::Registry(provider) => {
                match self.0.registries.at(engine, provider.host.as_deref()) {
                    Ok(registry) => registry.key(provider, version),
                    Err(_) => return false,
                }
            }
            Route::NetworkMirror(url, provider) => {
                self.0.mirror(url, engine, provider).key(version)
            }
            Route::ReleaseIndex(kind) => ReleaseIndex::of(kind).key(version),
        };
        self.store().holds(&key)
    }

    /// Checks that the source of a subject answers.
    pub(crate) async fn reach(&self, engine: EngineKind, subject: &Subject) -> Result<()> {
        let reached = match self.0.route(subject) {
            Route::CondaForge => self.0.conda.reach().await,
            Route::LocalEngine(..) => self
                .0
                .list(engine, subject)
                .await
                .and_then(Fetched::required)
                .map(drop),
            _ => self.0.list(engine, subject).await.map(drop),
        };
        reached.map_err(|error| self.0.advise(subject, error))
    }

    /// From where the engines come.
    pub(crate) async fn terragrunt(&self, pinned: Option<&Version>) -> Result<Fetched<Installed>> {
        let Sources {
            context,
            conda,
            settings,
            ..
        } = &*self.0;
        match settings.engine_source {
            EngineSource::CondaForge => Box::pin(conda.terragrunt(pinned)).await,
            EngineSource::Registry => {
                Box::pin(terragrunt::fetch(
                    context,
                    &terragrunt::RELEASES.parse()?,
                    pinned,
                ))
                .await
            }
            EngineSource::Directory(_) | EngineSource::Path => {
                Ok(local::program_on_path(&context.store, TERRAGRUNT, true)
                    .await?
                    .ok_or_else(|| "Terragrunt is not on PATH".to_owned())
                    .into())
            }
        }
    }

    pub(crate) async fn program(&self, program: &Program) -> Result<Installed> {
        self.0
            .programs
            .get(*program, Box::pin(self.0.program(program)))
            .await
    }

    /// One run resolves each source and constraint once, so both sides of a comparison get the same code.
    pub(crate) async fn module(
        &self,
        engine: EngineKind,
        source: &str,
        constraint: Option<&str>,
    ) -> Result<Fetched<Arc<RemoteModule>>> {
        Box::pin(self.0.modules.get(engine, source, constraint)).await
    }
}

impl Sources {
    fn admit(&self, subject: &Subject) -> Fetched<()> {
        match subject {
            Subject::Provider(provider)
                if self.trust == Trust::Untrusted
                    && !self.settings.allow.allows_provider(provider) =>
            {
                Fetched::Unavailable(format!(
                    "the provider {provider} is not on the allow-list; a maintainer can add it to `providers` under [allow] in tfsleuth.toml"
                ))
            }
            _ => Fetched::Ready(()),
        }
    }

    fn route<'a>(&'a self, subject: &'a Subject) -> Route<'a> {
        match subject {
            Subject::Provider(provider) => match &self.settings.source {
                Source::Registry => Route::Registry(provider),
                Source::CondaForge => Route::CondaForge,
                Source::MirrorDirectory(mirror) => Route::MirrorDirectory(mirror, provider),
                Source::MirrorUrl(mirror) => Route::NetworkMirror(mirror, provider),
            },
            Subject::Engine(engine) => match &self.settings.engine_source {
                EngineSource::Registry => Route::ReleaseIndex(*engine),
                EngineSource::CondaForge => Route::CondaForge,
                EngineSource::Directory(folder) => Route::LocalEngine(*engine, Some(folder)),
                EngineSource::Path => Route::LocalEngine(*engine, None),
            },
        }
    }

    async fn list(&self, engine: EngineKind, subject: &Subject) -> Result<Fetched<Vec<Listed>>> {
        let route = self.route(subject);
        let mut listed: Vec<Listed> = match route {
            Route::CondaForge => ready!(self.conda.list(subject).await?),
            Route::MirrorDirectory(mirror, provider) => {
                undated(local::mirrored(mirror, engine, provider)?.into_keys())
            }
            Route::LocalEngine(kind, folder) => {
                undated(self.local_engines(kind, folder).await?.into_keys())
            }
            Route::Registry(provider) => ready!(
                self.registries
                    .at(engine, provider.host.as_deref())?
                    .list(provider)
                    .await?
            ),
            Route::NetworkMirror(url, provider) => {
                undated(self.mirror(url, engine, provider).versions().await?)
            }
            Route::ReleaseIndex(kind) => {
                undated(ReleaseIndex::of(kind).versions(&self.context).await?)
            }
        };
        listed.sort_by(|left, right| left.version.cmp(&right.version));
        listed.dedup_by(|left, right| left.version == right.version);
        if listed.is_empty() {
            return Ok(route.lacks(&format!("release of {subject}")));
        }
        Ok(Fetched::Ready(listed))
    }

    async fn fetch(
        &self,
        engine: EngineKind,
        subject: &Subject,
        version: &Version,
    ) -> Result<Fetched<Installed>> {
        let (route, store) = (self.route(subject), &self.context.store);
        let releases = match route {
            Route::CondaForge => return self.conda.fetch(subject, version).await,
            Route::MirrorDirectory(mirror, provider) => local::mirrored(mirror, engine, provider)?,
            Route::LocalEngine(kind, folder) => self.local_engines(kind, folder).await?,
            Route::Registry(provider) => {
                let registry = self.registries.at(engine, provider.host.as_deref())?;
                let fill = |staging| registry.fill(provider, version, staging);
                return store.obtain(&registry.key(provider, version), fill).await;
            }
            Route::NetworkMirror(url, provider) => {
                let mirror = self.mirror(url, engine, provider);
                return store
                    .obtain(&mirror.key(version), |staging| {
                        mirror.fill(version, staging)
                    })
                    .await;
            }
            Route::ReleaseIndex(kind) => {
                let index = ReleaseIndex::of(kind);
                let fill = |staging| index.fill(&self.context, version, staging);
                return store.obtain(&index.key(version), fill).await;
            }
        };
        match releases.get(version) {
            Some(found) => found
                .install(store, subject, version)
                .await
                .map(Fetched::Ready),
            None => Ok(route.lacks(&format!("{subject} {version}"))),
        }
    }

    fn mirror<'a>(
        &'a self,
        url: &'a Url,
        engine: EngineKind,
        provider: &'a ProviderId,
    ) -> NetworkMirror<'a> {
        NetworkMirror {
            context: &self.context,
            url,
            engine,
            provider,
        }
    }

    async fn local_engines(
        &self,
        engine: EngineKind,
        folder: Option<&Path>,
    ) -> Result<LocalReleases> {
        let search = async {
            match folder {
                Some(folder) => local::engines_in(folder, engine).await,
                None => Ok(local::engine_on_path(engine).await),
            }
        };
        self.local_engines.get(engine, search).await
    }

    async fn program(&self, program: &Program) -> Result<Installed> {
        let (name, fetchable) = (program.executable, !program.packages.is_empty());
        match local::program_on_path(&self.context.store, name, fetchable).await? {
            Some(installed) => Ok(installed),
            None if fetchable => self.conda.program(program).await,
            None => Err(bad_input(format!(
                "the program {name} is not on PATH, and no conda-forge package is named for it"
            ))),
        }
    }

    /// Names the other sources when this one cannot be reached.
    fn advise(&self, subject: &Subject, error: anyhow::Error) -> anyhow::Error {
        if !error.is::<Outage>() && !matches!(error.downcast_ref(), Some(Refusal::Denied(..))) {
            return error;
        }
        let route = self.route(subject);
        let others = match (subject, &route) {
            (Subject::Engine(_), Route::CondaForge) => {
                "--engine-source registry or --engine-source DIR"
            }
            (Subject::Engine(_), _) => {
                "--source conda-forge, --engine-source conda-forge or --engine-source DIR"
            }
            (_, Route::CondaForge) => "--source registry, or a mirror (--source DIR or URL)",
            (_, Route::Registry(_)) => "--source conda-forge, or a mirror (--source DIR or URL)",
            _ => "--source registry or --source conda-forge",
        };
        error.context(format!(
            "cannot reach {} for {subject}; try again later, or use {others}",
            route.name()
        ))
    }
}

fn undated(versions: impl IntoIterator<Item = Version>) -> Vec<Listed> {
    versions
        .into_iter()
        .map(|version| Listed {
            version,
            published: None,
        })
        .collect()
}

impl Route<'_> {
    fn name(&self) -> String {
        match self {
            Self::CondaForge => "conda-forge".to_owned(),
            Self::Registry(_) => "the registry".to_owned(),
            Self::NetworkMirror(mirror, _) => format!("the mirror {}", shown(mirror)),
            Self::MirrorDirectory(mirror, _) => format!("the mirror {}", mirror.display()),
            Self::ReleaseIndex(_) => "the release index".to_owned(),
            Self::LocalEngine(_, Some(folder)) => format!("the folder {}", folder.display()),
            Self::LocalEngine(_, None) => "PATH".to_owned(),
        }
    }

    fn lacks<T>(&self, what: &str) -> Fetched<T> {
        let hint = match self {
            Self::LocalEngine(_, None) => "; install it there, or choose an --engine-source",
            _ => "",
        };
        Fetched::Unavailable(format!(
            "{} has no {what} for {}{hint}",
            self.name(),
            layout::platform()
        ))
    }
}
