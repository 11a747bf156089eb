//! Configures a provider with no account, once for the whole simulation.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use rmpv::Value;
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

/// A process, and how its `Configure` went.
pub(in crate::worker::host) struct Instance {
    pub(super) plugin: Arc<Plugin>,
    pub(super) path: String,
    pub(super) request: Message,
    pub(super) reply: Message,
    /// Without that it has no client, and may crash wherever it needs one.
    pub(super) is_signed_in: bool,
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

    async fn sign_in(&self, path: &str, mut request: Message) -> Result<Arc<Instance>> {
        let plugin = self.pool.take().await?;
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
        Ok(Arc::new(Instance {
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
