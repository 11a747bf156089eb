//! What a base that is planned on its snapshot shows to be real.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use serde_json::Value;

use super::traced_root::TracedRoot;
use crate::failure::signature::MADE_UP;
use crate::hcl::graph::{Graph, Symbol, without_indexes};
use crate::model::{AWS_ACCOUNT, AZURE_ID, Action, Change, History, Simulated, State, StepResult};
use crate::verdict::snapshot::attach::has_stand_ins;

/// The snapshot that a change was planned on.
#[derive(Clone, Debug)]
pub(crate) struct PlannedOn {
    pub(crate) commit: String,
    pub(crate) made_at: jiff::Timestamp,
    pub(crate) age_hours: u64,
    /// What the base itself plans on it.
    pub(crate) unapplied: Vec<(String, Action)>,
}

/// A base's state that comes of its snapshot.
#[derive(Clone, Debug)]
pub(crate) struct RealState {
    pub(crate) history: History,
    /// As the sandbox has it.
    pub(crate) state: State,
    /// The resource blocks whose instances are the real ones.
    pub(crate) blocks: BTreeSet<String>,
    pub(crate) planned_on: PlannedOn,
}

/// Where the `moved` blocks lead an address, or the address itself.
fn moved(graph: &Graph, address: &str) -> Vec<String> {
    let blocks = graph.symbols().filter(|it| it.kind() == "moved");
    let moves = blocks.flat_map(|symbol| {
        let prefix = &graph.modules[symbol.module].prefix;
        graph.declarations(symbol).filter_map(move |(file, block)| {
            let end = |name| {
                Some(format!(
                    "{prefix}{}",
                    without_indexes(file.bare(block.get(name)?))
                ))
            };
            end("from").zip(end("to"))
        })
    });
    let moves = moves.filter(|(from, to)| from != to).collect_vec();
    let next = |address: &String| {
        moves.iter().find_map(|(from, to)| {
            let rest = address
                .strip_prefix(from)
                .filter(|it| it.is_empty() || it.starts_with('.'))?;
            Some(format!("{to}{rest}"))
        })
    };
    std::iter::successors(Some(address.to_owned()), next)
        .take(moves.len() + 1)
        .collect()
}

/// The part of the snapshot's state that these sides run. The engine would delete the rest.
pub(crate) fn sliced(history: &History, base: &TracedRoot, head: &TracedRoot) -> State {
    let whole = &history.snapshot.state;
    let has_moves = [base, head].map(|it| it.graph.symbols().any(|it| it.kind() == "moved"));
    let runs = |address: &str| {
        let names = [base, head]
            .into_iter()
            .zip(has_moves)
            .flat_map(|(side, has_moves)| {
                let names = if has_moves {
                    moved(&side.graph, address)
                } else {
                    vec![address.to_owned()]
                };
                names.into_iter().map(move |it| (side, it))
            });
        let declared = names
            .filter(|(side, it)| side.graph.find(it).is_some())
            .collect_vec();
        !declared.is_empty() && !declared.iter().any(|(side, it)| side.is_made_up(it))
    };
    let resources = whole.resources.iter();
    let outputs = whole
        .outputs
        .iter()
        .filter(|(name, _)| base.graph.find(&format!("output.{name}")).is_some());
    State {
        resources: resources
            .filter(|it| it.is_managed() && runs(&without_indexes(&it.address())))
            .cloned()
            .collect(),
        outputs: outputs
            .map(|(name, it)| (name.clone(), it.clone()))
            .collect(),
        version: whole.version,
        terraform_version: whole.terraform_version.clone(),
    }
}

/// By block, the type and the answer of each instance of the look-ups that this graph has.
pub(crate) fn look_ups<'a>(
    history: &'a History,
    graph: &Graph,
) -> BTreeMap<String, Vec<(&'a str, &'a Value)>> {
    let mut found: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for resource in history
        .snapshot
        .state
        .resources
        .iter()
        .filter(|it| !it.is_managed())
    {
        let address = without_indexes(&resource.address());
        if graph
            .find(&address)
            .is_some_and(|it| graph.is_look_up(&it) && !it.reads_a_state())
        {
            let answers = resource
                .instances
                .iter()
                .map(|it| (resource.kind.as_str(), &it.attributes));
            found.entry(address).or_default().extend(answers);
        }
    }
    found
}

/// Tells which values of a base are not the real ones, stand-ins aside.
pub(crate) struct Guessed<'a> {
    base: &'a TracedRoot<'a>,
    /// Those, and all that depends on them.
    reached: BTreeSet<Symbol>,
}

impl<'a> Guessed<'a> {
    pub(crate) fn new(history: &History, base: &'a TracedRoot<'a>, simulated: &Simulated) -> Self {
        let (graph, configuration) = (&base.graph, &base.side.configuration);
        let recorded = look_ups(history, graph);
        let is_a_guess = |it: &&Symbol| {
            let address = graph.address(it);
            let given = address
                .strip_prefix("var.")
                .and_then(|it| configuration.guessed.get(it));
            match (configuration.links.get(&address), graph.object(it)) {
                (Some(linked), _) => {
                    !linked.is_recorded
                        || linked.values.values().any(Option::is_none)
                        || !it.reads_a_state()
                }
                _ if base.filled.made_up.contains_key(it) => {
                    !given.is_some_and(|it| it.is_stand_in)
                }
                (_, Some(block)) if graph.is_look_up(it) => {
                    !recorded.contains_key(&address)
                        || simulated.unrecorded_look_ups.contains(block.label(0))
                }
                _ => false,
            }
        };
        let guesses = graph.symbols().filter(is_a_guess).cloned().collect();
        Self {
            base,
            reached: graph.downstream_until(guesses, |_| false),
        }
    }

    /// With no attribute named, whether the block's instances rest on a guess.
    pub(crate) fn includes(&self, address: &str, attributes: &[&str]) -> bool {
        let graph = &self.base.graph;
        let Some(symbol) = graph.find(address) else {
            return false;
        };
        let mut needs = graph.mentioned_by(&symbol, attributes);
        // A provider's own settings give what the block leaves out.
        let derived = graph
            .provider(&symbol)
            .map_or(&[][..], |it| it.facts().derived_attributes);
        if attributes
            .iter()
            .any(|it| derived.contains(it) || ["region", "project"].contains(it))
        {
            needs.extend(graph.provider_block(&symbol));
            needs.extend(
                attributes
                    .iter()
                    .any(|it| derived.contains(it))
                    .then(|| symbol.clone()),
            );
        }
        !needs.is_disjoint(&self.reached)
    }

    /// Whether the planned value rests on a guess, or is one that the sandbox gives in the pipeline's place.
    pub(crate) fn is_behind(&self, address: &str, attribute: &str, planned: &Value) -> bool {
        let graph = &self.base.graph;
        let is_supplied = || {
            let symbol = graph.find(address)?;
            let is_written = |it: Symbol| {
                graph
                    .declarations(&it)
                    .any(|(_, it)| it.get(attribute).is_some())
            };
            let default = graph
                .provider(&symbol)?
                .facts()
                .defaults
                .iter()
                .find(|it| it.0 == attribute)?;
            Some(
                planned == default.1
                    && !graph
                        .provider_block(&symbol)
                        .into_iter()
                        .chain([symbol])
                        .any(is_written),
            )
        };
        let text = planned.to_string();
        self.includes(address, &[attribute])
            || is_supplied() == Some(true)
            || [MADE_UP, AWS_ACCOUNT, AZURE_ID]
                .iter()
                .any(|it| text.contains(it) && !self.base.side.configuration.mentions(it))
    }
}

impl RealState {
    /// `plan` is the base's, on `state`.
    pub(crate) fn new(
        history: &History,
        state: State,
        base: &TracedRoot,
        plan: &StepResult,
    ) -> Self {
        let guessed = Guessed::new(history, base, &plan.simulated.clone().unwrap_or_default());
        let comes_or_goes = plan
            .changes
            .iter()
            .filter(|it| matches!(it.action, Action::Create | Action::Import | Action::Delete));
        let unlike: BTreeSet<_> = comes_or_goes
            .map(|it| without_indexes(&it.address))
            .collect();
        let resources = base.graph.symbols().filter(|it| base.graph.is_resource(it));
        let addresses = resources.map(|it| base.graph.address(it));
        let unapplied = plan.changes.iter().filter(|it| {
            let has_guessed_keys = unlike.contains(&without_indexes(&it.address))
                && guessed.includes(&it.address, &[]);
            !base.is_made_up(&it.address) && !has_guessed_keys
        });
        Self {
            history: history.clone(),
            state,
            blocks: addresses
                .filter(|it| !unlike.contains(it) && !base.is_made_up(it))
                .collect(),
            planned_on: PlannedOn {
                commit: history.snapshot.commit.clone(),
                made_at: history.snapshot.made_at,
                age_hours: history.age_hours,
                unapplied: unapplied
                    .map(|it| (it.address.clone(), it.action))
                    .collect(),
            },
        }
    }

    /// The changes that happen only if the base is applied first, each with an object that the base has yet to create.
    pub(crate) fn waiting_for_the_base<'a>(
        &self,
        changes: &'a [Change],
        head: &Graph,
    ) -> BTreeMap<&'a str, &'a str> {
        let unbuilt: BTreeSet<_> = self.yet_to_create().collect();
        let pending = (changes.iter())
            .filter(|it| unbuilt.contains(it.moved_from.as_ref().unwrap_or(&it.address)));
        let pending = pending.map(|it| it.address.as_str()).collect_vec();
        let mut waiting: BTreeMap<_, _> = pending.iter().map(|it| (*it, *it)).collect();
        for object in pending.into_iter().unique_by(|it| without_indexes(it)) {
            let own = head.find(object);
            let mut reached = head.downstream_until(own.iter().cloned().collect(), |_| false);
            reached.retain(|it| Some(it) != own.as_ref());
            let followers = changes.iter().filter(|it| {
                matches!(it.action, Action::Update | Action::Replace)
                    && head
                        .find(&it.address)
                        .is_some_and(|it| reached.contains(&it))
            });
            waiting.extend(followers.map(|it| (it.address.as_str(), object)));
        }
        waiting
    }

    /// New instances whose keys come from an object that the base has yet to create, each with that object.
    /// The real plan may fail on those until the base is applied.
    pub(crate) fn keyed_by_the_unbuilt(
        &self,
        changes: &[Change],
        head: &Graph,
    ) -> Vec<(String, String)> {
        let unbuilt = self.yet_to_create().filter_map(|it| head.find(it));
        let unbuilt: BTreeSet<_> = unbuilt.collect();
        let created = changes
            .iter()
            .filter(|it| it.action == Action::Create && !unbuilt.is_empty());
        let blocks = created.filter_map(|it| head.find(&it.address)).dedup();
        let keyed = blocks.filter_map(|block| {
            let sources = head.upstream(head.mentioned_by(&block, &[]));
            let object = sources.intersection(&unbuilt).next()?;
            Some((head.address(&block), head.address(object)))
        });
        keyed.collect()
    }

    fn yet_to_create(&self) -> impl Iterator<Item = &String> {
        let unapplied = self.planned_on.unapplied.iter();
        unapplied.filter_map(|(address, action)| (*action == Action::Create).then_some(address))
    }

    /// By the name of its unknown, whether each attribute and look-up that is real holds a stand-in.
    pub(crate) fn values(
        &self,
        base: &TracedRoot,
        simulated: &Simulated,
    ) -> BTreeMap<String, bool> {
        let (snapshot, mut found) = (&self.history.snapshot, BTreeMap::<_, bool>::new());
        for resource in &self.state.resources {
            let block = without_indexes(&resource.address());
            let instances = resource
                .instances
                .iter()
                .filter(|_| self.blocks.contains(&block));
            for (name, value) in instances.flat_map(|it| it.attributes.as_object()).flatten() {
                *found.entry(format!("{block}.{name}")).or_default() |=
                    has_stand_ins(snapshot, value);
            }
        }
        for (address, answers) in look_ups(&self.history, &base.graph) {
            if !answers
                .iter()
                .any(|(kind, _)| simulated.unrecorded_look_ups.contains(*kind))
                && !base.is_made_up(&address)
            {
                found.insert(
                    address,
                    answers.iter().any(|(_, it)| has_stand_ins(snapshot, it)),
                );
            }
        }
        found
    }
}

/// The names of the variables and outputs that a snapshot gives a root with stand-ins in them.
pub(crate) fn masked_inputs(root: &TracedRoot) -> Vec<String> {
    let configuration = &root.side.configuration;
    let variables = configuration
        .guessed
        .iter()
        .filter(|(_, it)| it.is_stand_in);
    let links = configuration.links.iter().filter(|(_, it)| it.is_recorded);
    let outputs = links.flat_map(|(address, it)| {
        let given = it.values.iter().filter(|(_, it)| it.is_some());
        given.map(move |(name, _)| format!("{address}.outputs.{name}"))
    });
    variables
        .map(|(name, _)| format!("var.{name}"))
        .chain(outputs)
        .collect()
}
