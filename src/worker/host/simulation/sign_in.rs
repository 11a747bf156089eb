//! Configures a provider with no account, once for the whole simulation.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result};
use bytes::Bytes;
use itertools::Itertools as _;
use rmpv::Value;
use tokio::sync::RwLock;
use tokio::time::timeout;

use super::Simulator;
use super::message::Message;
use super::schema::{self, Type};
use crate::rewrite::values::setting;
use crate::text::pattern;
use crate::wire::gap;
use crate::worker::host::lock;
use crate::worker::host::plugin::Plugin;

/// A provider that cannot reach its service may retry for minutes.
const PATIENCE: Duration = Duration::from_secs(8);
/// For one that is known to sign in, and may be waiting for its service to start.
const LONG_PATIENCE: Duration = Duration::from_mins(3);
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

    /// As its row says; then without the variables that it complains of; then as one with no row.
    async fn sign_in(&self, path: &str, written: Message) -> Result<Arc<Instance>> {
        let facts = self.provider.facts();
        let rows = facts.sign_in_of(Some(&self.pool.release.1)).collect_vec();
        let kind = Type::of_schema(&self.schemas.inner(schema::PROVIDER)?)?;
        let mut settings = written.value(SETTINGS)?;
        overrule(&mut settings, rows.iter().flat_map(|it| it.settings));
        complete(&mut settings, &kind, false);
        let attempt = async |process: Shared, settings: &Value| {
            let request = written.clone().with_value(SETTINGS, settings);
            self.attempt(process, path, request).await
        };
        let anew = async |withheld: &[&str], settings: &Value| {
            let process = (self.pool.start_without(withheld).await?, Arc::default());
            // One that crashes for want of a variable has only refused in another way.
            let instance = attempt(process, settings).await.ok();
            anyhow::Ok(instance.filter(|it| it.is_signed_in))
        };
        let mut first = attempt(self.process().await?, &settings).await?;
        if first.is_signed_in {
            return Ok(Arc::new(first));
        }
        let refusal = first.reply.errors(DIAGNOSTICS);
        let complaint = refusal.as_deref().unwrap_or("it did not answer in time");
        let variables = rows.iter().flat_map(|it| it.variables).map(|it| it.0);
        let named = variables.clone().filter(|it| complaint.contains(it));
        let named = named.collect_vec();
        if !named.is_empty()
            && let Some(instance) = anew(&named, &settings).await?
        {
            return Ok(Arc::new(instance));
        }
        // If it signs in without the user's settings, they are what it refuses.
        if facts.has_checked_settings
            && refusal
                .as_deref()
                .is_some_and(|it| !gap::is_gap_message(it))
        {
            let mut bare = without_arguments(settings.clone(), &kind);
            complete(&mut bare, &kind, false);
            if rows.is_empty() || anew(&[], &bare).await?.is_some() {
                first.is_signed_in = true;
                return Ok(Arc::new(first));
            }
        }
        if complete(&mut settings, &kind, true)
            && let Some(instance) = anew(&variables.collect_vec(), &settings).await?
        {
            return Ok(Arc::new(instance));
        }
        (lock(&self.simulation.report).unconfigured)
            .insert(self.provider.clone(), first_sentences(complaint));
        first.reply = Message::default();
        Ok(Arc::new(first))
    }

    async fn attempt(
        &self,
        (plugin, settings): Shared,
        path: &str,
        request: Message,
    ) -> Result<Instance> {
        let mut configuring = settings.clone().write_owned().await;
        let patience = match self.provider.facts().has_checked_settings {
            true => LONG_PATIENCE,
            false => PATIENCE,
        };
        let reply = timeout(patience, super::call(&plugin, path, &request)).await;
        let reply = reply.ok().transpose()?;
        *configuring = request.bytes(SETTINGS);
        Ok(Instance {
            is_signed_in: reply
                .as_ref()
                .is_some_and(|it| it.errors(DIAGNOSTICS).is_none()),
            reply: reply.unwrap_or_default(),
            settings,
            plugin,
            path: path.to_owned(),
            request,
        })
    }
}

/// On one line, and short enough for a note.
fn first_sentences(complaint: &str) -> String {
    let words = complaint.split_whitespace().take(40).join(" ");
    words.trim_end_matches(['.', ':']).to_owned()
}

/// A release that lacks such a setting does without it.
fn overrule<'a>(settings: &mut Value, by: impl Iterator<Item = &'a (&'a str, &'a str)>) {
    let Value::Map(fields) = settings else { return };
    for (name, written) in by {
        let field = fields.iter_mut().find(|(it, _)| it.as_str() == Some(name));
        if let Some((_, value)) = field {
            *value = written
                .parse()
                .map_or_else(|_| (*written).into(), Value::Boolean);
        }
    }
}

/// Its blocks stay, since some are required.
fn without_arguments(mut settings: Value, kind: &Type) -> Value {
    if let (Value::Map(fields), Type::Object(attributes)) = (&mut settings, kind) {
        for (name, value) in fields {
            let attribute = name.as_str().and_then(|it| attributes.get(it));
            if attribute.is_some_and(|it| !it.is_block) {
                *value = Value::Nil;
            }
        }
    }
    settings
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
