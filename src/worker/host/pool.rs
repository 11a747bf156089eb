//! The processes of one provider release, and which provider instance gets which.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::{Context as _, Result};
use bytes::Bytes;
use prost::Message as _;
use tokio::sync::OnceCell;

use super::grpc;
use super::grpc::Reply;
use super::messages::{ConfigureRequest, ValidateSettingsReply};
use super::plugin::{Death, Plugin};
use crate::model::{ProviderId, Version};
use crate::system::lock;
use crate::worker::launch::Launch;
use crate::worker::{log, plugins};

/// A root with an alias for every region must not need more memory than it does the ordinary way.
const ROOMY_INSTANCES: usize = 2;

pub(super) struct Pool {
    pub(super) name: String,
    pub(super) release: (ProviderId, Version),
    executable: PathBuf,
    heap: u64,
    pub(super) is_reconfigurable: bool,
    first_call: OnceLock<&'static str>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    launch: Option<Launch>,
    /// Not yet configured, and perhaps not yet started.
    spare: Slot,
    /// Configured by an earlier command, by their settings.
    kept: HashMap<Bytes, Arc<Plugin>>,
    /// Configured by this command.
    instances: Vec<(Bytes, Instance)>,
    deaths: Vec<Death>,
    /// Settings that were found valid, with the reply that said so.
    accepted: Arc<tokio::sync::Mutex<HashMap<Bytes, Reply>>>,
}

type Slot = Arc<OnceCell<Arc<Plugin>>>;
/// A process, and what it answered when it was configured.
type Instance = Arc<OnceCell<(Arc<Plugin>, Reply)>>;

impl Pool {
    pub(super) fn new(
        (provider, version): (&ProviderId, &Version),
        executable: &Path,
        heap: u64,
    ) -> Self {
        Self {
            name: plugins::file_name(provider, version),
            release: (provider.clone(), version.clone()),
            executable: executable.to_owned(),
            heap,
            is_reconfigurable: provider.is_official() && provider.facts().is_reconfigurable,
            first_call: OnceLock::new(),
            state: Mutex::default(),
        }
    }

    pub(super) fn set_first_call(&self, call: Option<&'static str>) {
        if let Some(call) = call {
            self.first_call.get_or_init(|| call);
        }
    }

    /// Before a command. A process with another folder or other variables is of no use to it.
    pub(super) fn open(&self, launch: &Launch) {
        let mut state = lock(&self.state);
        if state.launch.as_ref() != Some(launch) {
            *state = State {
                launch: Some(launch.clone()),
                ..State::default()
            };
        }
        state.kept.retain(|_, plugin| plugin.is_alive());
        if state.spare.get().is_some_and(|plugin| !plugin.is_alive()) {
            state.spare = Slot::default();
        }
    }

    /// After a command. Returns the deaths that it saw.
    pub(super) fn close(&self) -> Vec<Death> {
        let mut state = lock(&self.state);
        let instances = std::mem::take(&mut state.instances);
        if self.is_reconfigurable && !instances.is_empty() {
            state.kept = instances
                .into_iter()
                .filter_map(|(settings, instance)| Some((settings, instance.get()?.0.clone())))
                .collect();
        }
        std::mem::take(&mut state.deaths)
    }

    pub(super) fn stop_configured(&self) {
        lock(&self.state).kept.clear();
    }

    /// An engine that is interrupted tells its providers to stop, and they stay stopped.
    pub(super) fn stop_all(&self) {
        let mut state = lock(&self.state);
        (state.spare, state.kept) = Default::default();
        state.instances.clear();
    }

    /// For the calls that come before an instance is configured, which need no settings.
    pub(super) async fn unconfigured(&self) -> Result<Arc<Plugin>> {
        let spare = {
            let state = lock(&self.state);
            let configured = state
                .instances
                .iter()
                .filter_map(|(_, it)| Some(&it.get()?.0));
            let mut running = state.kept.values().chain(configured);
            if let Some(plugin) = running.find(|plugin| plugin.is_alive())
                && self.is_reconfigurable
                && !state.spare.initialized()
            {
                return Ok(plugin.clone());
            }
            state.spare.clone()
        };
        self.started(&spare).await
    }

    /// The engine asks before each use of a provider, and aws checks its whole schema each time.
    pub(super) async fn validate_settings(
        &self,
        path: &str,
        request: Bytes,
        process: impl Future<Output = Result<Arc<Plugin>>>,
    ) -> Result<Reply> {
        let accepted = lock(&self.state).accepted.clone();
        let mut accepted = accepted.lock().await;
        if let Some(reply) = accepted.get(&request) {
            return Ok(reply.clone());
        }
        let reply = process.await?.call(path, request.clone()).await?;
        // A complaint may be about a file, and the next round may have that file.
        let is_clean = reply.message().is_ok_and(|it| {
            ValidateSettingsReply::decode(it).is_ok_and(|it| it.diagnostics.is_empty())
        });
        if self.is_reconfigurable && is_clean {
            accepted.insert(request, reply.clone());
        }
        Ok(reply)
    }

    /// Instances with different settings never share a process.
    pub(super) async fn configure(
        &self,
        path: &str,
        request: Bytes,
    ) -> Result<(Arc<Plugin>, Reply)> {
        let settings = ConfigureRequest::decode(grpc::unframed(&request)?)?.settings;
        let instance = {
            let mut state = lock(&self.state);
            let twin = state
                .instances
                .iter()
                .find(|(earlier, _)| *earlier == settings);
            match twin.filter(|_| self.is_reconfigurable) {
                Some((_, twin)) => twin.clone(),
                None => {
                    let instance = Instance::default();
                    state.instances.push((settings.clone(), instance.clone()));
                    instance
                }
            }
        };
        let configuring = async || {
            let slot = {
                let mut state = lock(&self.state);
                match state.kept.remove(&settings) {
                    Some(plugin) => Arc::new(OnceCell::from(plugin)),
                    None => std::mem::take(&mut state.spare),
                }
            };
            let plugin = self.started(&slot).await?;
            let reply = plugin.call(path, request.clone()).await?;
            anyhow::Ok((plugin, reply))
        };
        instance.get_or_try_init(configuring).await.cloned()
    }

    /// A process that is not configured, for the caller to keep.
    pub(super) async fn take(&self) -> Result<Arc<Plugin>> {
        let slot = std::mem::take(&mut lock(&self.state).spare);
        self.started(&slot).await
    }

    pub(super) fn record(&self, death: Death) {
        lock(&self.state).deaths.push(death);
    }

    async fn started(&self, slot: &Slot) -> Result<Arc<Plugin>> {
        let started = slot.get_or_try_init(|| self.start_without(&[])).await;
        started.cloned()
    }

    /// A new process that lacks these variables, for the caller to keep.
    pub(super) async fn start_without(&self, withheld: &[&str]) -> Result<Arc<Plugin>> {
        let (launch, heap) = {
            let state = lock(&self.state);
            let launch = state.launch.clone().context("the pool is not open")?;
            (
                launch,
                (state.instances.len() <= ROOMY_INSTANCES).then_some(self.heap),
            )
        };
        let mut variables = launch.of_provider(&self.release.0, &self.release.1);
        variables.retain(|name, _| !withheld.contains(&name.as_str()));
        let begun = std::time::Instant::now();
        let place = (&*launch.folder, &variables);
        let plugin = Plugin::start(&self.name, &self.executable, place, heap).await?;
        if let Some(call) = self.first_call.get() {
            plugin.call(call, grpc::framed(&[])).await?;
        }
        log::note(format!(
            "starting {} took {:.2?}",
            self.name,
            begun.elapsed()
        ));
        Ok(Arc::new(plugin))
    }
}
