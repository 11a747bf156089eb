//! Outside the sandbox: fetches what a scenario needs, runs it, and remembers the result.

mod cache;
mod mounts;
mod script;
mod service_plan;
mod session;
mod slots;
mod worker_client;

use std::sync::Arc;

use anyhow::Result;
use tokio::sync::OnceCell;

use self::cache::Cache;
pub(crate) use self::cache::Key;
use self::mounts::Need;
pub(crate) use self::session::Session;
use self::slots::{Footprint, Slots};
use self::worker_client::WorkerClient;
use crate::model::Fetched;
use crate::model::Program;
use crate::model::Version;
use crate::model::protocol::Rendered;
use crate::model::protocol::Rendering;
use crate::model::protocol::Request;
use crate::model::ready;
use crate::model::{
    Configuration, Observation, RunMode, Scenario, ServiceCheck, Toolchain, Untestable,
};
use crate::release::Releases;
use crate::sandbox::Sandbox;
use crate::settings::{Settings, Trust};
use crate::system::progress::Progress;

/// What a unit's commands often need, and the sandbox lacks.
const INTERPRETERS: [Program; 3] = [
    Program::new("python3", &["python >=3.10"]),
    Program::new("python", &["python >=3.10"]),
    Program::new("jq", &["jq"]),
];

/// Runs at most `jobs` probes at a time. Dropping a probe's future stops its sandbox.
#[derive(Clone)]
pub(crate) struct Runner(Arc<Shared>);

struct Shared {
    settings: Settings,
    releases: Releases,
    progress: Progress,
    cache: Cache,
    slots: Slots,
    sandbox: OnceCell<Sandbox>,
}

impl Runner {
    /// The sandbox is chosen on first use.
    pub(crate) fn new(
        settings: &Settings,
        trust: Trust,
        releases: Releases,
        progress: Progress,
    ) -> Self {
        let store = releases.store().clone();
        Self(Arc::new(Shared {
            settings: settings.clone(),
            releases,
            progress,
            cache: Cache::new(store, trust, settings.fresh),
            slots: Slots::new(
                settings.jobs,
                !settings.is_jobs_given,
                Footprint {
                    memory: slots::available_memory(),
                    disk: settings.cache_limit,
                },
            ),
            sandbox: OnceCell::new(),
        }))
    }

    /// Runs in a new sandbox. `attempt` counts from 0: a repeat is a run of its own, remembered apart.
    pub(crate) async fn probe(&self, scenario: &Scenario, attempt: usize) -> Result<Observation> {
        Session::new(self.0.clone(), attempt).run(scenario).await
    }

    /// How many probes may run at once now.
    pub(crate) fn width(&self) -> usize {
        self.0.slots.width()
    }

    pub(crate) async fn widen_when_idle(&self) {
        self.0.slots.widen_when_idle().await;
    }

    /// For work beside a search, which gains no width by it.
    pub(crate) async fn add_place_when_idle(&self) {
        self.0.slots.add_place_when_idle().await;
    }

    pub(crate) fn session(&self) -> Session {
        self.session_for(0)
    }

    /// A session that is remembered apart, as a probe's `attempt` is.
    pub(crate) fn session_for(&self, attempt: usize) -> Session {
        Session::new(self.0.clone(), attempt)
    }

    /// Gets releases ready for a probe that may come. A failure is left for that probe to meet.
    pub(crate) async fn prefetch(&self, toolchain: &Toolchain) {
        self.fetch_ahead(Need::of(toolchain)).await;
    }

    async fn fetch_ahead(&self, needs: impl Iterator<Item = Need>) {
        // A release that was tried before is probably wanted for a remembered result.
        let is_new = |need: &Need| self.0.settings.fresh || self.0.known_digest(need).is_none();
        let needs: Vec<Need> = needs.filter(is_new).collect();
        if let Err(error) = self.0.fetch(&needs).await {
            tracing::debug!("fetching ahead failed: {error:#}");
        }
    }

    /// The same for the services that a configuration needs.
    pub(crate) async fn prefetch_services(
        &self,
        toolchain: &Toolchain,
        configuration: &Configuration,
        conditions: &RunMode,
    ) {
        let providers: Vec<_> = toolchain.providers.keys().cloned().collect();
        let services = &self.0.settings.services;
        let service_plan =
            service_plan::service_plan(&providers, &[configuration], conditions, services);
        self.fetch_ahead(Need::of_services(&service_plan)).await;
    }

    /// Fetches every service, and starts each in a sandbox.
    pub(crate) async fn check_services(&self) -> Result<Vec<ServiceCheck>> {
        let service_plan = service_plan::everything(&self.0.settings.services);
        let needs: Vec<Need> = Need::of_services(&service_plan).collect();
        let mounts = self.0.fetch(&needs).await?;
        let mut client = WorkerClient::start(&self.0, mounts).await?;
        let checked: Result<_, Untestable> =
            client.ask(&Request::CheckServices(service_plan)).await?;
        Ok(checked?)
    }

    /// In a sandbox of its own, since a unit's files can run commands.
    pub(crate) async fn render(
        &self,
        pinned: Option<Version>,
        rendering: Rendering,
    ) -> Result<Fetched<Rendered>> {
        let texts = || {
            rendering
                .unit
                .files
                .iter()
                .filter_map(|(_, it)| str::from_utf8(it).ok())
        };
        let is_run = |it: &Program| {
            texts().any(|it| it.contains("run_cmd("))
                && texts().any(|text| {
                    text.split(|c: char| !c.is_alphanumeric())
                        .any(|word| word == it.executable)
                })
        };
        let needs: Vec<_> = INTERPRETERS
            .into_iter()
            .filter(is_run)
            .map(Need::Program)
            .chain([Need::Terragrunt(pinned)])
            .collect();
        let mounts = self.0.fetch(&needs).await?;
        let key = Key::of(&(
            env!("TFSLEUTH_SOURCE_DIGEST"),
            ready!(Fetched::from(mounts.digests(&needs))),
            &rendering,
        ));
        if let Some(rendered) = self.0.cache.recall_result(&key) {
            return Ok(Fetched::Ready(rendered));
        }
        let _slot = self.0.slots.take(mounts.footprint()).await?;
        let mut client = WorkerClient::start(&self.0, mounts).await?;
        let answer: Result<Result<Rendered, Untestable>> =
            client.ask(&Request::Render(Box::new(rendering))).await;
        let answer = answer.or_else(|error| error.downcast().map(Err))?;
        answer.iter().for_each(|it| self.0.cache.remember(&key, it));
        Ok(answer.map_err(|why| why.to_string()).into())
    }

    /// The kind of sandbox that probes run in, after a trial start.
    pub(crate) async fn sandbox_name(&self) -> Result<String> {
        Ok(self.0.sandbox().await?.to_string())
    }
}

impl Shared {
    async fn sandbox(&self) -> Result<&Sandbox> {
        let choose = || Sandbox::choose(&self.settings, &self.releases);
        self.sandbox.get_or_try_init(choose).await
    }
}
