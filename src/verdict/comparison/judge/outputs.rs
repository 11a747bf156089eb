//! What other roots may take from a run's outputs: which parts are real, and which are one guess.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde_json::Value;
use sha2::{Digest, Sha256};
use uuid::Uuid;

use super::Judge;
use crate::hcl::graph::Symbol;
use crate::hcl::terms::{Term, UnknownPart};
use crate::model::{Action, Api, Output, OutputValue};
use crate::rewrite::values::unlike;
use crate::text::pattern;
use crate::verdict::comparison::values::Values;

/// By name. One that is certainly null has `Value::Null`, and one that the run did not give is left out.
pub(crate) type Outputs = BTreeMap<String, OutputValue>;

/// By output and by place in its value.
type UnknownParts = BTreeMap<(String, String), UnknownPart>;

/// The head of a root that others read, once it is applied.
#[derive(Clone, Copy)]
pub(crate) struct Applied<'a> {
    /// What tells it from every other root, even of the same module.
    pub(crate) root: &'a str,
    pub(crate) outputs: &'a BTreeMap<String, Output>,
}

/// Shorter ones may be equal by chance.
const SHORTEST_ID: usize = 8;

impl Judge<'_> {
    /// Of the base and of the head.
    pub(super) fn outputs(&mut self, applied: Applied) -> [Outputs; 2] {
        let state = self.evidence.state;
        let states = [
            state.is_built.then_some(&state.outputs),
            Some(applied.outputs),
        ];
        let roots = [self.evidence.base, Some(self.evidence.head)];
        let mut outputs = [Outputs::new(), Outputs::new()];
        let mut parts: [UnknownParts; 2] = Default::default();
        for (side, inlined) in [self.old.as_ref(), Some(&self.new)].into_iter().enumerate() {
            let (Some(inlined), Some(root), Some(stored)) = (inlined, roots[side], states[side])
            else {
                continue;
            };
            for (_, block) in root.graph.modules[0].blocks("output") {
                let name = block.label(0).to_owned();
                let Some(term) = inlined.value(&Symbol::new(0, format!("output.{name}"))) else {
                    continue;
                };
                let Some(Output {
                    value,
                    kind,
                    sensitive,
                }) = stored.get(&name)
                else {
                    let null = self.terms.is_given(term).then(OutputValue::default);
                    outputs[side].extend(null.map(|it| (name, it)));
                    continue;
                };
                let unknown = self.terms.unknown_parts(term, value).into_iter();
                parts[side].extend(unknown.map(|it| ((name.clone(), it.pointer.clone()), it)));
                let output = OutputValue {
                    kind: kind.clone(),
                    shown: Values::of(root).output(&name, value, *sensitive),
                    ..OutputValue::written(value.clone())
                };
                outputs[side].insert(name, output);
            }
        }
        self.settle_own_ids(applied.root, &mut outputs, &mut parts);
        self.vary(applied.root, &mut outputs, &parts);
        outputs
    }

    /// The engine's own ids are random, and so equal nothing else. Each becomes one that every run gives,
    /// since a reader may get it by two ways.
    fn settle_own_ids(
        &self,
        root: &str,
        outputs: &mut [Outputs; 2],
        parts: &mut [UnknownParts; 2],
    ) {
        let changes = self.planned.values().flat_map(|it| &it.changes);
        let replaced = changes.filter(|it| it.action == Action::Replace);
        let replaced = replaced
            .map(|it| it.moved_from.as_ref().unwrap_or(&it.address))
            .collect_vec();
        let roots = [self.evidence.base, Some(self.evidence.head)];
        for (side, (outputs, parts)) in outputs.iter_mut().zip(parts).enumerate() {
            let mut settle = |(name, pointer): &(String, String), part: &UnknownPart| {
                let address = part
                    .computed
                    .iter()
                    .exactly_one()
                    .ok()?
                    .strip_suffix(".id")?;
                let graph = &roots[side]?.graph;
                let symbol = graph
                    .find(address)
                    .filter(|it| it.kind() == "terraform_data")?;
                let mut blocks = graph.outward(&symbol).flat_map(|it| graph.declarations(it));
                (!blocks.any(|(_, it)| it.is_repeated())).then_some(())?;
                let output = outputs.get_mut(name)?;
                let text = output.value.pointer(pointer)?.as_str()?;
                let old = pattern!(r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
                    .find_iter(text)
                    .exactly_one()
                    .ok()?
                    .as_str();
                let is_new = side == 1 && replaced.iter().any(|it| *it == address);
                let digest = Sha256::digest(format!("{root} {address} {is_new}"));
                let new = Uuid::from_slice(&digest[..16]).ok()?.to_string();
                let new = if old == old.to_uppercase() {
                    new.to_uppercase()
                } else {
                    new
                };
                let value = Value::from(text.replace(old, &new));
                *output.varied.pointer_mut(pointer)? = value.clone();
                *output.value.pointer_mut(pointer)? = value;
                output.shown.pointer_mut(pointer).map(Value::take);
                Some(())
            };
            parts.retain(|place, part| settle(place, part).is_none());
        }
    }

    /// Gives each guess a value under another guess. An id that the change renews is none: whatever
    /// the real ones are, they differ.
    fn vary(&self, root: &str, outputs: &mut [Outputs; 2], parts: &[UnknownParts; 2]) {
        let mut guesses: BTreeMap<(Option<Term>, String), usize> = BTreeMap::new();
        for (side, (place, part)) in
            (0..2).flat_map(|side| parts[side].iter().map(move |it| (side, it)))
        {
            let (name, pointer) = place;
            let id = |side: usize| {
                let text = outputs[side].get(name)?.value.pointer(pointer)?.as_str()?;
                (text.len() >= SHORTEST_ID && self.is_assigned(side, parts[side].get(place)?))
                    .then(|| text.to_owned())
            };
            let [ours, theirs] = [id(side), id(1 - side)];
            let is_renewed = ours.is_some() && theirs.is_some() && ours != theirs;
            let Some(output) = outputs[side].get_mut(name) else {
                continue;
            };
            if let Some(shown) = output.shown.pointer_mut(pointer) {
                *shown = Value::Null;
            }
            if let Some(value) = output.varied.pointer_mut(pointer).filter(|_| !is_renewed) {
                // An id that is still the same is the same object's, whatever happened to its siblings.
                let identity = (ours.is_none().then_some(part.term), value.to_string());
                let next = guesses.len();
                let number = *guesses.entry(identity).or_insert(next);
                *value = unlike(value, &format!("{root} {number} {value}"), true);
            }
        }
    }

    /// Whether it is made only of values that are chosen anew for each object.
    fn is_assigned(&self, side: usize, part: &UnknownPart) -> bool {
        let roots = [self.evidence.base, Some(self.evidence.head)];
        let is_assigned = |computed: &String| {
            let (address, attribute) = computed.rsplit_once('.')?;
            let graph = &roots[side]?.graph;
            let symbol = graph.find(address)?;
            let kind = graph.object(&symbol)?.label(0);
            let facts = graph.provider(&symbol).map(|it| it.facts());
            Some(facts.is_none_or(|it| {
                it.api == Api::None || (attribute == "id" && it.assigns_ids(kind))
            }))
        };
        !part.computed.is_empty() && part.computed.iter().all(|it| is_assigned(it) == Some(true))
    }
}
