//! Outside the sandbox: fetches what a scenario needs, runs it, and remembers the result.

mod live;
mod memory;
mod script;
mod session;
mod slots;
mod supplies;

use std::sync::Arc;

use anyhow::Result;
use tokio::sync::OnceCell;

use self::live::Live;
use self::memory::Memory;
pub(crate) use self::session::Session;
use self::slots::Slots;
use self::supplies::Need;
use crate::environment::{Blueprint, ServiceCheck};
use crate::probe::protocol::Request;
use crate::probe::{Observation, Scenario, Toolchain, Untestable};
use crate::progress::Progress;
use crate::release::Releases;
use crate::sandbox::Sandbox;
use crate::settings::{Settings, Trust};

/// Runs at most `jobs` probes at a time. Dropping a probe's future stops its sandbox.
#[derive(Clone)]
pub(crate) struct Lab(Arc<Shared>);

struct Shared {
    settings: Settings,
    releases: Releases,
    progress: Progress,
    memory: Memory,
    slots: Slots,
    sandbox: OnceCell<Sandbox>,
}

impl Lab {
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
            memory: Memory::new(store, trust, settings.fresh),
            slots: Slots::new(settings.jobs, slots::available_memory()),
            sandbox: OnceCell::new(),
        }))
    }

    /// Runs in a new sandbox. `attempt` counts from 0: a repeat is a run of its own, remembered apart.
    pub(crate) async fn probe(&self, scenario: &Scenario, attempt: usize) -> Result<Observation> {
        Session::new(self.0.clone(), attempt).run(scenario).await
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
        // A release that was tried before is probably wanted for a remembered result.
        let is_new = |need: &Need| self.0.settings.fresh || self.0.known_digest(need).is_none();
        let needs: Vec<Need> = Need::of(toolchain).filter(is_new).collect();
        if let Err(error) = self.0.fetch(&needs).await {
            tracing::debug!("fetching ahead failed: {error:#}");
        }
    }

    /// Fetches every service, and starts each in a sandbox.
    pub(crate) async fn check_services(&self) -> Result<Vec<ServiceCheck>> {
        let blueprint = Blueprint::everything(&self.0.settings.services);
        let needs: Vec<Need> = Need::of_services(&blueprint).collect();
        let supplies = self.0.fetch(&needs).await?;
        let mut live = Live::start(&self.0, supplies).await?;
        let checked: Result<_, Untestable> = live.ask(&Request::CheckServices(blueprint)).await?;
        Ok(checked?)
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
