//! What a simulation says to each call about a resource or a data source.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;
use rmpv::Value;
use tokio::time::timeout;

use super::filling::{Filling, mask, open_answers, serial};
use super::ids::IdForm;
use super::message::{Message, TYPE_NAME, packed};
use super::schema::Type;
use super::synthetic::Origin;
use super::{Instance, Simulator, call, charts, filling, recorded, schema};
use crate::model::{Api, IdStyle};
use crate::rewrite::values::is_guess;
use crate::wire::gap;
use crate::worker::host::lock;
use crate::worker::host::plugin::Plugin;

/// For a look-up that may be retrying a host that is not here.
const PATIENCE: Duration = Duration::from_secs(4);

/// The private state of an object that stands for one in the real account.
const MADE_UP_IMPORT: &[u8] = br#"{"tfsleuth":"import"}"#;

/// Where a kind of look-up has its schemas, and the fields of its reply.
struct LookUpFields {
    schemas: u32,
    answer: u32,
    diagnostics: u32,
}

const DATA_SOURCE: LookUpFields = LookUpFields {
    schemas: schema::DATA_SOURCES,
    answer: 1,
    diagnostics: 2,
};
const EPHEMERAL: LookUpFields = LookUpFields {
    schemas: schema::EPHEMERAL_RESOURCES,
    answer: 3,
    diagnostics: 1,
};

/// The error for a refusal that is the simulation's doing.
fn refusal(reply: Message, diagnostics: u32) -> Message {
    reply.with_error(
        diagnostics,
        gap::marked("the provider refuses a value that the simulation made up"),
    )
}

impl Simulator {
    pub(super) fn unless_about_a_guess(&self, reply: Message, diagnostics: u32) -> Message {
        match reply.errors(diagnostics) {
            Some(error) if lock(&self.simulation.synthetic).is_inexact(&error) => {
                refusal(reply, diagnostics)
            }
            _ => reply,
        }
    }

    /// The request with unknowns for the made-up strings in these values, if it has any.
    fn masked(&self, mut request: Message, values: &[u32]) -> Result<Option<Message>> {
        let synthetic = lock(&self.simulation.synthetic);
        let mut has_any = false;
        for number in values {
            let mut value = request.value(*number)?;
            has_any |= mask(&mut value, &|text| {
                is_guess(text) || synthetic.is_inexact(text)
            });
            request = request.with_value(*number, &value);
        }
        Ok(has_any.then_some(request))
    }

    pub(super) async fn validate(
        &self,
        plugin: &Plugin,
        path: &str,
        request: Message,
    ) -> Result<Message> {
        let reply = call(plugin, path, &request).await?;
        if reply.errors(1).is_some()
            && self.provider.facts().api != Api::None
            && let Some(masked) = self.masked(request, &[2])?
        {
            return call(plugin, path, &masked).await;
        }
        Ok(reply)
    }

    pub(super) fn read(&self, request: &Message) -> Result<Message> {
        let stored = request.value(2)?;
        let reconciled = lock(&self.simulation.reconciled);
        let state = reconciled
            .iter()
            .find(|(it, _)| *it == stored)
            .map_or(&stored, |(_, it)| it);
        Ok(Message::default()
            .with_value(1, state)
            .with(3, request.bytes(3)))
    }

    /// Only a provider that needs no account can tell what an id stands for.
    pub(super) async fn import(
        &self,
        instance: &Instance,
        path: &str,
        request: Message,
    ) -> Result<Message> {
        if self.provider.facts().api == Api::None {
            let reply = instance.call(path, &request).await?;
            let mut objects = reply.all(1).map(Message::read);
            return objects.try_fold(reply.clone().without(1), |reply, it| {
                Ok(reply.and(1, it?.without(4).encoded()))
            });
        }
        let type_name = request.text(TYPE_NAME);
        let state = filling::blank(&*self.kind(schema::RESOURCES, &type_name)?);
        let object = Message::default()
            .with(TYPE_NAME, type_name)
            .with_value(2, &state)
            .with(3, MADE_UP_IMPORT);
        Ok(Message::default().with(1, object.encoded()))
    }

    pub(super) async fn plan(
        &self,
        instance: &Instance,
        path: &str,
        mut request: Message,
    ) -> Result<Message> {
        const DIAGNOSTICS: u32 = 4;
        // What the real object holds is not known, so it is planned as the one that its block describes.
        if request.bytes(5) == MADE_UP_IMPORT {
            let config = request.bytes(4);
            request = request
                .with_value(2, &Value::Nil)
                .with(3, config)
                .without(5);
            return Ok(Box::pin(self.plan(instance, path, request))
                .await?
                .without(2));
        }
        let mut reply = instance.call(path, &request).await?;
        if self
            .provider
            .facts()
            .fetches_a_chart(&request.text(TYPE_NAME))
            && reply
                .errors(DIAGNOSTICS)
                .is_some_and(|it| gap::is_gap_message(&it))
        {
            reply = charts::plan_with_an_empty_chart(instance, path, &request).await?;
        }
        let reply = reply.without(7);
        if reply.errors(DIAGNOSTICS).is_some() {
            let is_cured = match self.masked(request, &[3, 4])? {
                Some(masked) => instance
                    .call(path, &masked)
                    .await?
                    .errors(DIAGNOSTICS)
                    .is_none(),
                None => false,
            };
            return Ok(if is_cured || !instance.is_signed_in {
                refusal(reply, DIAGNOSTICS)
            } else {
                self.unless_about_a_guess(reply, DIAGNOSTICS)
            });
        }
        let type_name = request.text(TYPE_NAME);
        lock(&self.simulation.legacy_types)
            .extend((reply.small(5) == 1).then(|| type_name.clone()));
        let (prior, planned) = (request.value(2)?, reply.value(1)?);
        if self.simulation.recorded.is_some() && !prior.is_nil() {
            let kind = self.kind(schema::RESOURCES, &type_name)?;
            lock(&self.simulation.synthetic).add_real_object(&type_name, &prior, kind);
        }
        let contrary =
            lock(&self.simulation.synthetic).contrary(&type_name, &prior, &request.value(4)?);
        lock(&self.simulation.contrary).extend(contrary.map(|it| (prior.clone(), it)));
        if !prior.is_nil() && !planned.is_nil() && prior != planned {
            let (kind, derived) = (
                self.kind(schema::RESOURCES, &type_name)?,
                self.provider.facts().derived_attributes,
            );
            let state = lock(&self.simulation.synthetic).reconciled(
                &type_name,
                &kind,
                [&prior, &planned],
                derived,
            );
            let mut reconciled = lock(&self.simulation.reconciled);
            match reconciled.iter_mut().find(|(_, read)| *read == prior) {
                Some((_, read)) => *read = state,
                None => reconciled.extend((state != prior).then_some((prior, state))),
            }
        }
        Ok(reply)
    }

    pub(super) async fn apply(
        &self,
        instance: &Instance,
        path: &str,
        request: Message,
    ) -> Result<Message> {
        let (type_name, facts) = (request.text(TYPE_NAME), self.provider.facts());
        if facts.api == Api::None && !facts.is_slow(&type_name) {
            let reply = instance.call(path, &request).await?.without(5);
            if reply.errors(3).is_none() {
                return Ok(reply);
            }
        }
        let mut state = request.value(3)?;
        if !state.is_nil() {
            let first = serial(&[type_name.as_bytes(), &packed(&state)]);
            let serial = first
                + *lock(&self.simulation.twins)
                    .entry(first)
                    .and_modify(|it| *it += 1)
                    .or_default();
            let kind = self.kind(schema::RESOURCES, &type_name)?;
            let paths = self
                .fill(instance, &type_name, &kind, &mut state, serial, true)
                .await;
            lock(&self.simulation.synthetic).add_object(&type_name, &state, kind, paths);
        }
        Ok(Message::default()
            .with_value(1, &state)
            .with(2, request.bytes(5))
            .with_flag(4))
    }

    pub(super) async fn look_up(
        &self,
        instance: &Instance,
        path: &str,
        request: Message,
    ) -> Result<Message> {
        self.answer_of(&DATA_SOURCE, instance, path, request).await
    }

    pub(super) async fn open(
        &self,
        instance: &Instance,
        path: &str,
        request: Message,
    ) -> Result<Message> {
        self.answer_of(&EPHEMERAL, instance, path, request).await
    }

    async fn answer_of(
        &self,
        fields: &LookUpFields,
        instance: &Instance,
        path: &str,
        request: Message,
    ) -> Result<Message> {
        let (type_name, facts) = (request.text(TYPE_NAME), self.provider.facts());
        if !facts.is_look_up(&type_name) {
            return instance.call(path, &request).await;
        }
        if let Some(all) = &self.simulation.recorded {
            let answers = all
                .get(&type_name)
                .filter(|_| fields.schemas == schema::DATA_SOURCES);
            let kind = self.kind(fields.schemas, &type_name)?;
            match recorded::answer(
                answers.map_or(&[], Vec::as_slice),
                &kind,
                &request.value(2)?,
            ) {
                Some(answer) => return Ok(Message::default().with_value(fields.answer, &answer)),
                None => drop(
                    lock(&self.simulation.report)
                        .unrecorded_look_ups
                        .insert(type_name.clone()),
                ),
            }
        }
        let may_be_answered = instance.is_signed_in && facts.may_answer_in_simulation(&type_name);
        if may_be_answered && !lock(&self.simulation.unanswered_types).contains(&type_name) {
            match timeout(PATIENCE, instance.call(path, &request)).await {
                Ok(reply) => {
                    let reply = reply?;
                    if reply.errors(fields.diagnostics).is_none()
                        && !reply.value(fields.answer)?.is_nil()
                    {
                        return Ok(reply);
                    }
                }
                Err(_) => drop(lock(&self.simulation.unanswered_types).insert(type_name.clone())),
            }
        }
        let (kind, mut state) = (self.kind(fields.schemas, &type_name)?, request.value(2)?);
        // A later release may have more arguments, and must get the same answer.
        let given = state
            .as_map()
            .into_iter()
            .flatten()
            .filter(|(_, it)| !it.is_nil() && it.as_array().is_none_or(|it| !it.is_empty()));
        let serial = serial(&[
            type_name.as_bytes(),
            &packed(&Value::Map(given.cloned().collect())),
        ]);
        open_answers(&mut state, &kind, &self.simulation.reads.attributes);
        self.fill(instance, &type_name, &kind, &mut state, serial, false)
            .await;
        lock(&self.simulation.report)
            .made_up_look_ups
            .insert(type_name);
        Ok(Message::default().with_value(fields.answer, &state))
    }

    /// Returns the paths that were unknown.
    async fn fill(
        &self,
        instance: &Instance,
        type_name: &str,
        kind: &Type,
        state: &mut Value,
        serial: u64,
        is_managed: bool,
    ) -> BTreeSet<filling::Path> {
        let form = self.id_form(instance, type_name).await;
        let mut filling = Filling {
            type_name,
            serial,
            reads: &self.simulation.reads,
            is_legacy: is_managed && lock(&self.simulation.legacy_types).contains(type_name),
            id: form.as_ref().map(|it| it.id(serial, state)),
            paths: BTreeSet::new(),
            texts: Vec::new(),
        };
        filling.fill(state, kind, &mut Vec::new());
        let exact_id = filling
            .id
            .filter(|_| form.is_some_and(|it| it.is_exact && is_managed));
        let mut synthetic = lock(&self.simulation.synthetic);
        for text in filling.texts {
            let origin = Origin {
                resource: is_managed.then_some(serial),
                is_exact: exact_id.as_ref() == Some(&text),
            };
            synthetic.add_text(text, origin);
        }
        filling.paths
    }

    async fn id_form(&self, instance: &Instance, type_name: &str) -> Option<IdForm> {
        let style = self.provider.facts().ids?;
        // Learning a form costs a process, and a plain number does for an id that nothing reads.
        let is_read = ["id", "self_link"]
            .iter()
            .any(|it| self.simulation.reads.attributes.contains(*it));
        (is_read || style == IdStyle::ResourceManager).then_some(())?;
        let import = |id: String| async move {
            let mut importers = self.simulation.importers.lock().await;
            let plugin = match importers.get(&self.pool.name).filter(|it| it.is_alive()) {
                Some(plugin) => plugin.clone(),
                None => {
                    let plugin = self.pool.take().await?;
                    call(&plugin, &instance.path, &instance.request).await?;
                    importers
                        .entry(self.pool.name.clone())
                        .insert_entry(plugin)
                        .get()
                        .clone()
                }
            };
            let service = instance
                .path
                .rsplit_once('/')
                .map_or("", |(service, _)| service);
            let request = Message::default()
                .with(TYPE_NAME, type_name.to_owned())
                .with(2, id);
            let reply = timeout(
                PATIENCE,
                call(&plugin, &format!("{service}/ImportResourceState"), &request),
            )
            .await??;
            Ok(reply.errors(2))
        };
        let cell = lock(&self.simulation.id_forms)
            .entry(type_name.to_owned())
            .or_default()
            .clone();
        cell.get_or_init(|| async { IdForm::learn(style, import).await.ok() })
            .await
            .clone()
    }
}
