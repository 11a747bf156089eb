//! Builds a large state a part at a time.
//!
//! The engine writes the whole state after each resource, so one apply takes quadratic time.
//! Each batch is a slice of its own, on only as much of the state as that slice declares.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Run;
use crate::hcl::graph::{Graph, Reach, Symbol, without_indexes};
use crate::model::StepKind;
use crate::rewrite::keep_only;
use crate::worker::engine::WorkerState;

/// In resource instances.
const BATCH: usize = 100;
const FEWEST_BATCHES: usize = 3;

#[derive(Clone, Default, Serialize, Deserialize)]
struct State {
    #[serde(default)]
    resources: Vec<Value>,
    #[serde(default)]
    outputs: Map<String, Value>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

/// The address of the block that an entry of the state belongs to.
fn block_of(resource: &Value) -> String {
    let mode = (resource["mode"] == "data").then_some("data");
    let [module, kind, name] = ["module", "type", "name"].map(|it| resource[it].as_str());
    without_indexes(&[module, mode, kind, name].into_iter().flatten().join("."))
}

/// In an order in which each needs only itself and those before it.
fn batches(graph: &Graph, planned: &[String]) -> Vec<Vec<Symbol>> {
    let instances: BTreeMap<_, _> = planned
        .iter()
        .map(|it| without_indexes(it))
        .counts()
        .into_iter()
        .collect();
    let (mut batches, mut batch, mut size) = (Vec::new(), Vec::new(), 0);
    let (outputs, mut others) = (graph.in_dependency_order().into_iter())
        .partition::<Vec<_>, _>(|it| it.module == 0 && it.kind() == "output");
    others.retain(|it| graph.is_resource(it));
    for symbol in others {
        size += instances.get(&graph.address(&symbol)).unwrap_or(&0);
        batch.push(symbol);
        if size >= BATCH {
            batches.push(std::mem::take(&mut batch));
            size = 0;
        }
    }
    batch.extend(outputs);
    batches.extend((!batch.is_empty()).then_some(batch));
    batches
}

impl Run {
    /// Returns whether all of the last plan is built. If not, an ordinary apply does the rest.
    pub(super) async fn build_in_batches(&mut self, worker: &WorkerState) -> Result<bool> {
        let is_worth_it = self.planned.len() >= BATCH * FEWEST_BATCHES;
        if !(is_worth_it && self.has_plan && self.simulation.is_some())
            || self.workspace.state()?.is_some()
        {
            return Ok(false);
        }
        let whole = self.workspace.configuration().clone();
        let graph = Graph::new(&whole);
        let (reach, batches) = (Reach::new(&graph), batches(&graph, &self.planned));
        if batches.len() < FEWEST_BATCHES || !graph.can_be_cut(self.toolchain.engine) {
            return Ok(false);
        }
        let (mut built, mut is_done) = (State::default(), true);
        for batch in batches {
            let (kept, mut slice) = (reach.completed(batch), whole.clone());
            keep_only(&mut slice, &graph, &kept);
            self.change(worker, slice)?;
            let kept: BTreeSet<_> = kept.iter().map(|it| graph.address(it)).collect();
            let (needed, others) =
                (built.resources.drain(..)).partition(|it| kept.contains(&block_of(it)));
            built.resources = needed;
            self.put(&built)?;
            let result = Box::pin(self.run_with_fallback(worker, StepKind::Apply, &[])).await?;
            if let Some(state) = self.workspace.state()? {
                built = serde_json::from_slice(&state)?;
            }
            built.resources.extend::<Vec<_>>(others);
            is_done = !result.failed && self.stopped.is_none();
            if !is_done {
                break;
            }
        }
        self.change(worker, whole)?;
        self.put(&built)?;
        Ok(is_done)
    }

    fn put(&self, state: &State) -> Result<()> {
        if state.rest.is_empty() {
            return Ok(());
        }
        self.workspace.set_state(&serde_json::to_vec(state)?)
    }
}
