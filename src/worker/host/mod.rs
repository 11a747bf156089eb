//! Starts providers on the engine's behalf, so that they outlive its commands.
//!
//! The engine attaches to a socket for each provider (`TF_REATTACH_PROVIDERS`). There it gets a
//! schema trimmed to the types in use, and its other calls are passed to a real process.

mod description;
mod grpc;
mod messages;
mod plugin;
mod pool;
mod shim;
mod simulation;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::{Context as _, Result};
use futures_util::future::join_all;
use serde_json::json;
use tokio::net::UnixListener;
use tokio::task::JoinSet;

use self::description::ProviderSchemas;
use self::pool::Pool;
use self::shim::Shim;
pub(super) use self::simulation::Simulation;
use self::simulation::Simulator;
use super::launch::Launch;
use super::process::Finished;
use super::{log, plugins, untestable, workspace};
use crate::model::protocol::{Description, WorkerConfig, release_name};
use crate::model::{ProviderId, Subject, Toolchain, Version};
use crate::system::lock;

/// The engine suggests a type whose name is nearer than this to one that it cannot find.
const SUGGESTION_DISTANCE: usize = 3;

pub(super) struct Host {
    config: Arc<WorkerConfig>,
    sockets: PathBuf,
    /// By release name. `None` for a release that cannot be hosted.
    releases: Mutex<BTreeMap<String, Option<Hosted>>>,
}

#[derive(Clone)]
struct Hosted {
    known: Arc<ProviderSchemas>,
    pool: Arc<Pool>,
}

/// The providers' sockets, open for one command of the engine.
pub(super) struct Attachment {
    addresses: serde_json::Map<String, serde_json::Value>,
    heap: u64,
    shims: Vec<Arc<Shim>>,
    listeners: JoinSet<()>,
}

/// Starting a big provider, like a short command of the engine, is mostly allocation.
fn roomy_heap(bytes: u64) -> [(&'static str, String); 2] {
    [
        ("GOGC", "400".to_owned()),
        ("GOMEMLIMIT", bytes.to_string()),
    ]
}

fn name_of((provider, version): (&ProviderId, &Version)) -> String {
    release_name(&Subject::Provider(provider.clone()), version)
}

impl Host {
    pub(super) fn new(config: Arc<WorkerConfig>, sockets: PathBuf) -> Self {
        Self {
            config,
            sockets,
            releases: Mutex::default(),
        }
    }

    /// Earlier engines need `init` even for a provider that they attach to.
    fn suits(&self, toolchain: &Toolchain) -> bool {
        self.config.provider_host && toolchain.is_at_least(1, 1, 0)
    }

    /// What one process may take before it has to be thrifty.
    fn heap(&self) -> u64 {
        self.config.memory_limit / 6
    }

    /// Gets to know each provider. Returns the descriptions that it had to start one for.
    pub(super) async fn describe(
        &self,
        toolchains: impl Iterator<Item = &Toolchain>,
        launch: &Launch,
    ) -> BTreeMap<String, Description> {
        let unknown: BTreeSet<_> = toolchains
            .filter(|toolchain| self.suits(toolchain))
            .flat_map(|toolchain| &toolchain.providers)
            .filter(|release| !lock(&self.releases).contains_key(&name_of(*release)))
            .collect();
        let loads = unknown.into_iter().map(async |release| {
            let name = name_of(release);
            let loaded = self.load(release, launch).await;
            let loaded =
                loaded.inspect_err(|error| log::note(format!("{name} is not hosted: {error:#}")));
            let (hosted, learned) = loaded.ok().unzip();
            lock(&self.releases).insert(name.clone(), hosted);
            Some((name, learned??))
        });
        join_all(loads).await.into_iter().flatten().collect()
    }

    async fn load(
        &self,
        release @ (provider, version): (&ProviderId, &Version),
        launch: &Launch,
    ) -> Result<(Hosted, Option<Description>)> {
        let subject = Subject::Provider(provider.clone());
        let executable = self.config.executable(&subject, version)?;
        let pool = Arc::new(Pool::new(release, executable, self.heap()));
        pool.open(launch);
        let stored = self.config.descriptions.get(&name_of(release));
        let (known, learned) = match stored.and_then(|stored| ProviderSchemas::unpack(stored).ok())
        {
            Some(known) => (known, None),
            None => {
                let known = ProviderSchemas::ask(&*pool.unconfigured().await?).await?;
                let learned = known.pack()?;
                (known, Some(learned))
            }
        };
        pool.set_first_call(known.first_call());
        let known = Arc::new(known);
        Ok((Hosted { known, pool }, learned))
    }

    fn hosted(&self, release: (&ProviderId, &Version)) -> Option<Hosted> {
        lock(&self.releases).get(&name_of(release))?.clone()
    }

    pub(super) fn can_serve(&self, toolchain: &Toolchain) -> bool {
        let mut releases = toolchain.providers.iter();
        self.suits(toolchain) && releases.all(|release| self.hosted(release).is_some())
    }

    pub(super) fn has_type(&self, toolchain: &Toolchain, name: &str) -> bool {
        let mut hosted = toolchain.providers.iter().filter_map(|it| self.hosted(it));
        hosted.any(|hosted| hosted.known.has_type(name))
    }

    pub(super) fn attach(
        &self,
        toolchain: &Toolchain,
        launch: &Launch,
        types: Types,
    ) -> Result<Attachment> {
        self.stop_all_but(toolchain);
        workspace::remove(&self.sockets)?;
        fs_err::create_dir_all(&self.sockets)?;
        let mut attachment = Attachment {
            addresses: serde_json::Map::new(),
            heap: self.heap(),
            shims: Vec::new(),
            listeners: JoinSet::new(),
        };
        for (index, release @ (provider, _)) in toolchain.providers.iter().enumerate() {
            let hosted = self.hosted(release).context("a provider is not hosted")?;
            hosted.pool.open(launch);
            let socket = self.sockets.join(index.to_string());
            let listener = UnixListener::bind(&socket).context("listening for the engine")?;
            let reattach = json!({
                "Protocol": "grpc",
                "ProtocolVersion": hosted.known.protocol,
                "Pid": std::process::id(),
                // Without this the engine would kill that process when it is done.
                "Test": true,
                "Addr": { "Network": "unix", "String": socket },
            });
            let addresses = plugins::addresses(provider).into_iter();
            attachment
                .addresses
                .extend(addresses.map(|address| (address, reattach.clone())));
            let shim = Arc::new(shim_for(provider, hosted, types)?);
            attachment.listeners.spawn(shim.clone().listen(listener));
            attachment.shims.push(shim);
        }
        Ok(attachment)
    }

    /// Frees the memory of releases that an upgrade left behind.
    fn stop_all_but(&self, toolchain: &Toolchain) {
        let current: BTreeSet<String> = toolchain.providers.iter().map(name_of).collect();
        for (name, hosted) in lock(&self.releases).iter() {
            if let Some(hosted) = hosted.as_ref().filter(|_| !current.contains(name)) {
                hosted.pool.stop_configured();
            }
        }
    }
}

fn shim_for(provider: &ProviderId, Hosted { known, pool }: Hosted, types: Types) -> Result<Shim> {
    let declared = types
        .declared
        .iter()
        .filter(|(_, owner)| *owner == provider);
    let declared: Vec<&str> = declared.map(|(name, _)| name.as_str()).collect();
    let absent: Vec<&str> = declared
        .iter()
        .copied()
        .filter(|name| !known.has_type(name))
        .collect();
    // A type can also be absent from just one kind: there, but only as a data source.
    let is_near = |name: &str| {
        declared.iter().any(|used| {
            used.len().abs_diff(name.len()) < SUGGESTION_DISTANCE
                && strsim::levenshtein(used, name) < SUGGESTION_DISTANCE
        })
    };
    let trimmed = known.trimmed(|name| types.mentioned.contains(name) || is_near(name));
    let simulator = types
        .simulation
        .map(|it| Simulator::new(it.clone(), provider.clone(), pool.clone(), &trimmed.schemas));
    Ok(Shim::new(
        trimmed,
        pool,
        !absent.is_empty(),
        simulator.transpose()?,
    ))
}

impl Attachment {
    pub(super) fn variables(&self) -> impl Iterator<Item = (&'static str, String)> {
        let attachments = ("TF_REATTACH_PROVIDERS", json!(self.addresses).to_string());
        roomy_heap(self.heap).into_iter().chain([attachments])
    }

    /// Starts the providers while the engine is still starting.
    pub(super) fn warm_up(&self) {
        self.shims.iter().for_each(|shim| shim.warm_up());
    }

    /// Adds what the engine would have said of a provider that died.
    pub(super) fn end(mut self, finished: &mut Finished) {
        self.listeners.abort_all();
        for death in self.shims.iter().flat_map(|shim| shim.pool.close()) {
            death.report(finished);
        }
        if self.shims.iter().any(|shim| shim.has_failed()) {
            finished.stopped.get_or_insert(untestable::host());
        }
        finished.succeeded &= finished.stopped.is_none();
    }
}

#[derive(Clone, Copy)]
pub(super) struct Types<'a> {
    /// A superset of the types in use.
    pub(super) mentioned: &'a BTreeSet<String>,
    /// The types in use, each with its provider.
    pub(super) declared: &'a BTreeMap<String, ProviderId>,
    pub(super) simulation: Option<&'a Arc<Simulation>>,
}
