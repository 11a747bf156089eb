//! Which of another root's outputs a reader needs, and what it finds.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Read, Target};
use crate::hcl::graph::{Graph, Symbol};
use crate::model::{Configuration, LinkedOutputs, OutputNames, OutputValue, SENSITIVE};
use crate::rewrite::terragrunt::Feeds;
use crate::text::Redactor;
use crate::verdict::comparison::judge::Outputs;

/// Those that the reader's slice uses on either commit. What goes into a unit's generated files
/// mostly signs a provider in, so it counts only `with_generated`.
pub(crate) fn in_use(
    read: &Read,
    sliced: &[(&Configuration, Graph)],
    with_generated: bool,
) -> OutputNames {
    let mut names = OutputNames::default();
    for (_, graph) in sliced {
        if let Some(reader) = graph.find(&read.address) {
            let more = graph.outputs_read(&reader);
            names.is_open |= more.is_open;
            names.named.extend(more.named);
        }
        let is_used = |variable: &str| {
            let variable = Symbol::new(0, format!("var.{variable}"));
            let mut references = graph.modules[0].files.iter().flat_map(|it| it.references());
            references.any(|it| it.target == variable.name && it.site.kind != "variable")
        };
        let uses = read.uses.iter().filter(|it| match &it.feeds {
            Feeds::Input(name) => is_used(name),
            Feeds::AnyInput => true,
            Feeds::Other => with_generated,
        });
        uses.for_each(|it| names.add(it.output.as_deref()));
    }
    names
}

/// On one commit. `declared` are the producer's on each, and `None` if they are not known.
pub(crate) fn found(
    read: &Read,
    producer: String,
    declared: [Option<&BTreeSet<String>>; 2],
    built: &Outputs,
    side: usize,
) -> Option<LinkedOutputs> {
    // A state leaves out an output that is null.
    let stored = declared[side]?
        .iter()
        .filter(|it| built.get(*it).is_none_or(|it| !it.value.is_null()));
    let mut linked = LinkedOutputs {
        producer,
        ..LinkedOutputs::default()
    };
    if matches!(read.target, Target::Unit(_)) {
        let mocks = read.settings.mocks(stored.clone().next().is_some());
        linked
            .values
            .extend(mocks.map(|(name, it)| (name.clone(), Some(OutputValue::written(it.clone())))));
    }
    linked
        .values
        .extend(stored.map(|it| (it.clone(), built.get(it).cloned())));
    linked.values.retain(|it, _| read.outputs.includes(it));
    let expected = read
        .outputs
        .named
        .iter()
        .chain(declared[0].into_iter().flatten());
    let lacking =
        expected.filter(|it| read.outputs.includes(it) && !linked.values.contains_key(*it));
    linked.lacking = lacking.cloned().collect();
    Some(linked)
}

/// Those that a block finds otherwise on the head than on the base.
pub(crate) fn changed(found: [Option<&LinkedOutputs>; 2]) -> Vec<String> {
    let [Some(old), Some(new)] = found else {
        return Vec::new();
    };
    let names: BTreeSet<_> = old.values.keys().chain(new.values.keys()).collect();
    let changed = names
        .into_iter()
        .filter(|it| old.values.get(*it) != new.values.get(*it));
    changed.cloned().collect()
}

/// A reader gets no mark on what its producer calls sensitive.
pub(crate) fn secrets(built: &[Outputs; 2]) -> Redactor {
    let mut redactor = Redactor::default();
    let mut waiting: Vec<_> = built
        .iter()
        .flat_map(Outputs::values)
        .map(|it| (&it.value, &it.shown))
        .collect();
    while let Some((value, shown)) = waiting.pop() {
        let inner = |part| if shown == SENSITIVE { shown } else { part };
        match value {
            Value::String(text) if shown == SENSITIVE => redactor.add(text),
            Value::Array(items) => waiting.extend(
                items
                    .iter()
                    .enumerate()
                    .map(|(index, it)| (it, inner(&shown[index]))),
            ),
            Value::Object(fields) => {
                waiting.extend(fields.iter().map(|(key, it)| (it, inner(&shown[key]))))
            }
            _ => {}
        }
    }
    redactor
}
