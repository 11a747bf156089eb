//! Configures a provider with no account, once for the whole simulation.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result};
use bytes::Bytes;
use rmpv::Value;
use tokio::sync::RwLock;
use tokio::time::timeout;

use super::Simulator;
use super::message::Message;
use super::schema::{self, Type};
use crate::rewrite::values::setting;
use crate::text::pattern;
use crate::worker::host::lock;
use crate::worker::host::plugin::Plugin;

/// A provider that cannot reach its service may retry for minutes.
const PATIENCE: Duration = Duration::from_secs(8);
pub(super) const SETTINGS: u32 = 2;
const DIAGNOSTICS: u32 = 1;

const MOST_PROCESSES: usize = 2;

/// A process, and the settings that it has now.
pub(super) type Shared = (Arc<Plugin>, Arc<RwLock<Bytes>>);

/// A process, and how its `Configure` went.
pub(in crate::worker::host) struct Instance {
    pub(super) plugin: Arc<Plugin>,
    pub(super) path: String,
    pub(super) request: Message,
    pub(super) reply: Message,
    /// Without that it has no client, and may crash wherever it needs one.
    pub(super) is_signed_in: bool,
    /// The settings that the process has now, which are another instance's if the two share it.
    settings: Arc<RwLock<Bytes>>,
}

impl Instance {
    /// For the calls whose answer may depend on the settings.
    pub(super) async fn call(&self, path: &str, request: &Message) -> Result<Message> {
        let (own, mut settings) = (self.request.bytes(SETTINGS), self.settings.read().await);
        if *settings != own {
            drop(settings);
            let mut changing = self.settings.write().await;
            if *changing != own {
                changing.clear();
                super::call(&self.plugin, &self.path, &self.request).await?;
                *changing = own;
            }
            settings = changing.downgrade();
        }
        let reply = super::call(&self.plugin, path, request).await;
        drop(settings);
        reply
    }
}

impl Simulator {
    pub(super) async fn configure(&self, path: &str, request: Message) -> Result<Arc<Instance>> {
        let key = (self.pool.name.clone(), request.bytes(SETTINGS));
        let cell = {
            let mut instances = lock(&self.simulation.instances);
            instances.retain(|_, it| it.get().is_none_or(|it| it.plugin.is_alive()));
            instances.entry(key).or_default().clone()
        };
        cell.get_or_try_init(|| self.sign_in(path, request))
            .await
            .cloned()
    }

    /// A provider that can be configured again needs only a few processes, however many aliases it has.
    async fn process(&self) -> Result<Shared> {
        if !self.pool.is_reconfigurable {
            return Ok((self.pool.take().await?, Arc::default()));
        }
        let mut all = self.simulation.shared.lock().await;
        let processes = all.entry(self.pool.name.clone()).or_default();
        processes.retain(|(it, _)| it.is_alive());
        if processes.len() < MOST_PROCESSES {
            processes.push((self.pool.take().await?, Arc::default()));
        } else {
            processes.rotate_left(1);
        }
        processes.last().cloned().context("there is no process")
    }

    async fn sign_in(&self, path: &str, mut request: Message) -> Result<Arc<Instance>> {
        let (plugin, current) = self.process().await?;
        let mut configuring = current.clone().write_owned().await;
        let kind = Type::of_schema(&self.schemas.inner(schema::PROVIDER)?)?;
        let mut settings = request.value(SETTINGS)?;
        let mut reply = None;
        // The table's providers have their credentials in the environment.
        let tries = if self.provider.facts().names.is_empty() {
            &[false, true][..]
        } else {
            &[false]
        };
        for with_credentials in tries {
            if !complete(&mut settings, &kind, *with_credentials) && *with_credentials {
                break;
            }
            request = request.with_value(SETTINGS, &settings);
            let patience = if tries.len() == 1 {
                Duration::MAX
            } else {
                PATIENCE
            };
            let Ok(answer) = timeout(patience, super::call(&plugin, path, &request)).await else {
                break;
            };
            reply = Some(answer?).filter(|it| it.errors(DIAGNOSTICS).is_none() || tries.len() == 1);
            if reply.is_some() {
                break;
            }
        }
        let is_signed_in = reply.is_some();
        if !is_signed_in {
            lock(&self.simulation.report)
                .unconfigured
                .insert(self.provider.clone());
        }
        *configuring = request.bytes(SETTINGS);
        Ok(Arc::new(Instance {
            settings: current,
            plugin,
            path: path.to_owned(),
            request,
            reply: reply.unwrap_or_default(),
            is_signed_in,
        }))
    }
}

/// Gives a value to each required setting that has none. Returns whether there was one.
fn complete(settings: &mut Value, kind: &Type, with_credentials: bool) -> bool {
    let (Value::Map(fields), Type::Object(attributes)) = (settings, kind) else {
        return false;
    };
    let credential = pattern!(r"^(?:(?:api|access|auth)_?)?token$|^(?:api|app)_?key$");
    let mut completed = false;
    for (name, value) in fields
        .iter_mut()
        .filter(|(_, it)| it.is_nil() || it.is_ext())
    {
        let name = name.as_str().unwrap_or_default();
        let Some(attribute) = attributes.get(name).filter(|it| it.kind == Type::String) else {
            continue;
        };
        if attribute.is_required || (with_credentials && credential.is_match(name)) {
            (*value, completed) = (setting(name).into(), true);
        }
    }
    completed
}
