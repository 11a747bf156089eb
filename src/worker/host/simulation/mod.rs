//! Answers apply and read in a provider's place, so that a state costs no account and no waiting.
//! The real provider still validates, plans and upgrades state.

mod answers;
mod charts;
mod filling;
mod ids;
mod message;
mod recorded;
mod schema;
mod sign_in;
mod synthetic;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use bytes::Bytes;
use rmpv::Value;
use tokio::sync::OnceCell;

use self::ids::IdForm;
use self::message::Message;
use self::schema::Type;
pub(super) use self::sign_in::Instance;
use self::synthetic::SyntheticValues;
use super::grpc::{self, Reply};
use super::plugin::Plugin;
use super::pool::Pool;
use crate::model::{ProviderId, ReferencedAttributes, Simulated};
use crate::worker::host::lock;

const ACTION_COMPLETED: u32 = 2;

/// Values that are each worked out once, however many calls wait for them.
type Cells<K, V> = Mutex<HashMap<K, Arc<OnceCell<V>>>>;

type RecordedLookUps = BTreeMap<String, Vec<serde_json::Value>>;

/// What one scenario's simulation knows. It outlives the engine's commands.
#[derive(Default)]
pub(in crate::worker) struct Simulation {
    reads: ReferencedAttributes,
    /// By type, what look-ups found in the real account.
    recorded: Option<RecordedLookUps>,
    synthetic: Mutex<SyntheticValues>,
    /// By release and settings.
    instances: Cells<(String, Bytes), Arc<Instance>>,
    /// By release, the processes that its instances take turns on.
    shared: tokio::sync::Mutex<HashMap<String, Vec<sign_in::Shared>>>,
    /// By release. Some importers crash, so these serve nothing else.
    importers: tokio::sync::Mutex<HashMap<String, Arc<Plugin>>>,
    id_forms: Cells<String, Option<IdForm>>,
    legacy_types: Mutex<BTreeSet<String>>,
    unanswered_types: Mutex<BTreeSet<String>>,
    /// How many objects were created from each plan, so that twins get different ids.
    twins: Mutex<HashMap<u64, u64>>,
    /// Each stored state, with what a read gives in its place.
    reconciled: Mutex<Vec<(Value, Value)>>,
    /// Each stored state whose made-up values equal the written ones, with one in which they do not.
    contrary: Mutex<Vec<(Value, Value)>>,
    report: Mutex<Simulated>,
}

impl Simulation {
    pub(in crate::worker) fn new(
        reads: ReferencedAttributes,
        recorded: Option<RecordedLookUps>,
    ) -> Self {
        Self {
            reads,
            recorded,
            ..Self::default()
        }
    }

    /// The next plan sees the state as it is stored.
    pub(in crate::worker) fn be_strict(&self) {
        lock(&self.reconciled).clear();
        lock(&self.contrary).clear();
    }

    /// The next plan sees other values where made-up ones equal the written ones. Returns whether any does.
    pub(in crate::worker) fn be_contrary(&self) -> bool {
        let contrary = std::mem::take(&mut *lock(&self.contrary));
        let has_any = !contrary.is_empty();
        *lock(&self.reconciled) = contrary;
        has_any
    }

    /// Differs after a plan if another would see less to change.
    pub(in crate::worker) fn reconciliations(&self) -> Vec<(Value, Value)> {
        lock(&self.reconciled).clone()
    }

    /// All that a plan on the present state needs of it. `None` if that could not be read back.
    pub(in crate::worker) fn memory(&self) -> Option<String> {
        let memory = (
            &*lock(&self.synthetic),
            &*lock(&self.legacy_types),
            &*lock(&self.twins),
            self.report(),
        );
        let memory = serde_json::to_string(&memory).ok()?;
        Self::default().restore(&memory).ok().map(|()| memory)
    }

    pub(in crate::worker) fn restore(&self, memory: &str) -> Result<()> {
        (
            *lock(&self.synthetic),
            *lock(&self.legacy_types),
            *lock(&self.twins),
            *lock(&self.report),
        ) = serde_json::from_str(memory)?;
        Ok(())
    }

    pub(in crate::worker) fn report(&self) -> Simulated {
        lock(&self.report).clone()
    }
}

/// One provider's part in a simulation, for one command.
pub(super) struct Simulator {
    simulation: Arc<Simulation>,
    provider: ProviderId,
    pool: Arc<Pool>,
    /// The reply to the schema call.
    schemas: Message,
    types: Mutex<HashMap<(u32, String), Arc<Type>>>,
}

async fn call(plugin: &Plugin, path: &str, request: &Message) -> Result<Message> {
    Message::read(
        &plugin
            .call(path, grpc::framed(&request.encoded()))
            .await?
            .message()?,
    )
}

impl Simulator {
    pub(super) fn new(
        simulation: Arc<Simulation>,
        provider: ProviderId,
        pool: Arc<Pool>,
        schemas: &Reply,
    ) -> Result<Self> {
        let schemas = Message::read(&schemas.message()?)?;
        Ok(Self {
            simulation,
            provider,
            pool,
            schemas,
            types: Mutex::default(),
        })
    }

    /// One that is configured already serves the calls that need no settings.
    pub(super) async fn any_process(&self) -> Result<Arc<Plugin>> {
        let running = lock(&self.simulation.instances)
            .iter()
            .find_map(|((release, _), it)| {
                Some(it.get()?.plugin.clone())
                    .filter(|it| *release == self.pool.name && it.is_alive())
            });
        match running {
            Some(plugin) => Ok(plugin),
            None => self.pool.unconfigured().await,
        }
    }

    /// Whether a crash comes of running with no client. If so, it is noted as that.
    pub(super) fn explains_a_crash(&self) -> bool {
        let mut report = lock(&self.simulation.report);
        let has_no_client = report.unconfigured.contains_key(&self.provider);
        report
            .unusable
            .extend(has_no_client.then(|| self.provider.clone()));
        has_no_client
    }

    /// `attached` is the instance that this connection of the engine's has configured.
    pub(super) async fn answer(
        &self,
        path: &str,
        body: Bytes,
        attached: &OnceCell<Arc<Instance>>,
    ) -> Result<Reply> {
        let request = Message::read(&grpc::unframed(&body)?)?;
        let process = async || match attached.get() {
            Some(instance) => Ok(instance.plugin.clone()),
            None => self.any_process().await,
        };
        let instance = || attached.get().context("the provider is not configured");
        let reply = match path.rsplit('/').next().unwrap_or_default() {
            "GetSchema" | "GetProviderSchema" => {
                schema::with_optional_settings(self.schemas.clone())?
            }
            // An identity would have to be made up too, and no plan depends on one.
            "GetResourceIdentitySchemas" | "Stop" | "StopProvider" => Message::default(),
            "PrepareProviderConfig" | "ValidateProviderConfig"
                if !self.provider.facts().has_checked_settings || attached.initialized() =>
            {
                Message::default()
            }
            "PrepareProviderConfig" | "ValidateProviderConfig" => {
                return self
                    .pool
                    .validate_settings(path, body, self.any_process())
                    .await;
            }
            "Configure" | "ConfigureProvider" => attached
                .get_or_try_init(|| self.configure(path, request))
                .await?
                .reply
                .clone(),
            "ValidateResourceTypeConfig"
            | "ValidateResourceConfig"
            | "ValidateDataSourceConfig"
            | "ValidateDataResourceConfig" => {
                self.validate(&*process().await?, path, request).await?
            }
            "UpgradeResourceState" => {
                self.unless_about_a_guess(call(&*process().await?, path, &request).await?, 2)
            }
            "MoveResourceState" => self
                .unless_about_a_guess(call(&*process().await?, path, &request).await?, 2)
                .without(4),
            "ImportResourceState" => self.import(instance()?, path, request).await?,
            "ReadResource" => self.read(&request)?,
            "PlanResourceChange" => self.plan(instance()?, path, request).await?,
            "ApplyResourceChange" => self.apply(instance()?, path, request).await?,
            "ReadDataSource" => self.look_up(instance()?, path, request).await?,
            "OpenEphemeralResource" => self.open(instance()?, path, request).await?,
            "RenewEphemeralResource" | "CloseEphemeralResource" => Message::default(),
            // Planning an action may look for its program or its target already.
            "PlanAction" => Message::default(),
            "InvokeAction" => Message::default().and(ACTION_COMPLETED, Bytes::new()),
            _ => return process().await?.call(path, body).await,
        };
        Ok(reply.reply())
    }

    fn kind(&self, map: u32, type_name: &str) -> Result<Arc<Type>> {
        let key = (map, type_name.to_owned());
        if let Some(kind) = lock(&self.types).get(&key) {
            return Ok(kind.clone());
        }
        let mut entries = self
            .schemas
            .all(map)
            .filter_map(|it| Message::read(it).ok());
        let entry = entries
            .find(|it| it.text(1) == type_name)
            .with_context(|| format!("no schema of {type_name}"))?;
        let kind = Arc::new(Type::of_schema(&entry.inner(2)?)?);
        Ok(lock(&self.types).entry(key).or_insert(kind).clone())
    }
}
