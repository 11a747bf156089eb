//! Gives a root what its snapshot and its settings know: variables, the workspace and look-ups' answers.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use itertools::Itertools;
use serde_json::Value;
use sha2::{Digest as _, Sha256};

use super::variables::takes_text;
use super::vocabulary;
use crate::hcl::backend::state_address;
use crate::hcl::graph::{Graph, OUTPUT_ATTRIBUTES, STATE_READERS, without_indexes};
use crate::model::{Configuration, GuessedInput, History, LinkedOutputs, OutputValue, Snapshot};
use crate::rewrite::placeholders::variable_files;
use crate::rewrite::values::expression;
use crate::text::words::{self, decoded, words};

/// Tells one state's address from another's.
pub(crate) fn backend_digest(configuration: &Configuration) -> String {
    let address = serde_json::json!(state_address(configuration).0).to_string();
    hex::encode(&Sha256::digest(address)[..8])
}

/// Whether any part of it is not the real one.
pub(crate) fn has_stand_ins(snapshot: &Snapshot, value: &Value) -> bool {
    varied(snapshot, value) != *value
}

/// The value with other words in place of its stand-ins.
fn varied(snapshot: &Snapshot, value: &Value) -> Value {
    let text = |text: &str| {
        let inner = decoded(text);
        if inner.is_some_and(|it| words(&it).any(|it| snapshot.stand_ins.contains_key(&it))) {
            return format!("{text}0");
        }
        words::replace(text, |span, _| {
            let word = text[span].to_lowercase();
            snapshot.stand_ins.contains_key(&word).then(|| word + "0")
        })
    };
    match value {
        Value::String(it) => text(it).into(),
        Value::Number(it) if text(&it.to_string()) != it.to_string() => format!("{it}0").into(),
        Value::Array(items) => items.iter().map(|it| varied(snapshot, it)).collect(),
        Value::Object(fields) => fields
            .iter()
            .map(|(key, it)| (text(key), varied(snapshot, it)))
            .collect(),
        other => other.clone(),
    }
}

/// What the change itself does to a variable's value or to the workspace stays as the head has it.
pub(crate) fn attach(
    snapshot: &Arc<Snapshot>,
    now: jiff::Timestamp,
    base: &mut Configuration,
    head: Option<&mut Configuration>,
) {
    let history = History {
        snapshot: snapshot.clone(),
        public: vocabulary::of_configuration(base).into(),
        age_hours: now
            .duration_since(snapshot.made_at)
            .as_hours()
            .try_into()
            .unwrap_or(0),
    };
    let before = base.clone();
    for side in head.into_iter().chain([base]) {
        let graph = Graph::new(side);
        let files = variable_files(side);
        for (name, variable) in &snapshot.variables {
            let own = |it: &Configuration| {
                (
                    it.variables.get(name).cloned(),
                    it.undecided.get(name).cloned(),
                    it.guessed.get(name).cloned(),
                )
            };
            let is_in_a_file = files
                .iter()
                .flat_map(|it| &it.nodes)
                .any(|it| it.name == *name);
            if own(side) == own(&before)
                && graph.find(&format!("var.{name}")).is_some()
                && (variable.overrides_files || !is_in_a_file)
                && !variable.value.is_null()
            {
                set_variable(
                    side,
                    snapshot,
                    name,
                    &variable.value,
                    takes_text(&graph, name),
                );
            }
        }
        if side.workspace.is_none() && before.workspace.is_none() {
            side.workspace = Some(snapshot.workspace.clone());
        }
        for (address, outputs) in recorded_outputs(snapshot) {
            add_answer(
                side,
                &graph,
                &address,
                outputs,
                ("the snapshot", &|it| varied(snapshot, it)),
            );
        }
        side.history = Some(history.clone());
    }
}

fn set_variable(
    side: &mut Configuration,
    snapshot: &Snapshot,
    name: &str,
    value: &Value,
    takes_text: bool,
) {
    let text = value.as_str().filter(|_| takes_text).map(str::to_owned);
    side.variables
        .insert(name.to_owned(), text.unwrap_or_else(|| expression(value)));
    side.undecided.remove(name);
    side.guessed.remove(name);
    let other = varied(snapshot, value);
    if other != *value {
        let guess = GuessedInput {
            varied: expression(&other),
            is_stand_in: true,
            ..GuessedInput::default()
        };
        side.guessed.insert(name.to_owned(), guess);
    }
}

/// By block, the outputs that its readers of other states found, with their types. All its instances must agree.
fn recorded_outputs(snapshot: &Snapshot) -> impl Iterator<Item = (String, [&Value; 2])> {
    let readers = snapshot.state.resources.iter();
    let readers =
        readers.filter(|it| !it.is_managed() && STATE_READERS.contains(&it.kind.as_str()));
    let found = readers.flat_map(|reader| {
        reader.instances.iter().filter_map(|it| {
            let mut outputs = OUTPUT_ATTRIBUTES.iter().map(|name| &it.attributes[name]);
            let outputs = outputs.find(|it| it.is_object())?;
            Some((
                without_indexes(&reader.address()),
                [&outputs["value"], &outputs["type"][1]],
            ))
        })
    });
    let by_block = found.into_group_map().into_iter();
    by_block.filter_map(|(address, all)| Some((address, all.into_iter().all_equal_value().ok()?)))
}

/// The values that `[[roots]]` writes for look-ups. Returns the addresses that the root has no look-up at.
pub(crate) fn add_written_answers(
    side: &mut Configuration,
    answers: &BTreeMap<String, Value>,
) -> BTreeSet<String> {
    if answers.is_empty() {
        return BTreeSet::new();
    }
    let graph = Graph::new(side);
    let is_stray = |(address, values): &(&String, &Value)| {
        let mut outputs = OUTPUT_ATTRIBUTES.iter().filter_map(|it| values.get(it));
        let reads_a_state = graph.find(address).is_some_and(|it| it.reads_a_state());
        let values = outputs.next().filter(|_| reads_a_state).unwrap_or(values);
        !add_answer(
            side,
            &graph,
            address,
            [values, &Value::Null],
            ("tfsleuth.toml", &Value::clone),
        )
    };
    answers
        .iter()
        .filter(is_stray)
        .map(|(it, _)| it.clone())
        .collect()
}

/// Returns whether there is such a look-up. One that another root here answers keeps that answer.
fn add_answer(
    side: &mut Configuration,
    graph: &Graph,
    address: &str,
    [values, types]: [&Value; 2],
    (source, varied): (&str, &dyn Fn(&Value) -> Value),
) -> bool {
    let Some(symbol) = graph.find(address).filter(|it| it.kind() == "data") else {
        return false;
    };
    let read = symbol
        .reads_a_state()
        .then(|| graph.outputs_read(&symbol).named);
    let mut linked = LinkedOutputs {
        producer: source.to_owned(),
        values: read.into_iter().flatten().map(|it| (it, None)).collect(),
        is_recorded: true,
        ..LinkedOutputs::default()
    };
    for (name, value) in values.as_object().into_iter().flatten() {
        let output = OutputValue {
            kind: types[name].clone(),
            varied: varied(value),
            ..OutputValue::written(value.clone())
        };
        linked.values.insert(name.clone(), Some(output));
    }
    if side.links.get(address).is_none_or(|it| it.is_recorded) {
        side.links.insert(address.to_owned(), linked);
    }
    true
}
