//! Which layers a comparison goes through, and how their results add up.

use itertools::Itertools;

use super::doubt::Doubt;
use super::traced_root::is_guards;
use super::{Comparison, ComparisonInput, Finding, Side, Stage};
use crate::hcl::attributes::referenced_attributes;
use crate::hcl::graph::{Graph, Symbol};
use crate::hcl::modules::{Module, modules};
use crate::model::{Action, Api, Depth, History, ProviderId, ReferencedAttributes, StepKind};

/// How the base gets its state.
#[derive(Clone, Debug)]
pub(crate) enum Layer {
    /// The provider host answers apply and read.
    Simulation,
    /// It is really applied: only these addresses and what they need, if there are any.
    RealApply(Vec<String>),
}

impl ComparisonInput {
    fn sides(&self) -> impl Iterator<Item = &Side> {
        self.base.iter().chain([&self.head])
    }

    /// Whether really applying the whole root is as quick as simulating it, or is what the settings ask for.
    pub(crate) fn is_better_applied(&self) -> bool {
        let is_quick = |side: &Side| {
            let types = &side.requirements.types;
            let has_provisioner = || {
                modules(&side.configuration)
                    .iter()
                    .any(|it| it.objects().any(|(_, it)| it.get("provisioner").is_some()))
            };
            types
                .iter()
                .all(|(name, it)| it.facts().api == Api::None && !it.facts().is_slow(name))
                && !has_provisioner()
        };
        if self.history().is_some() {
            return false;
        }
        self.setup.is_some()
            || (self.depth == Depth::Apply && self.sides().all(is_quick) && !self.has_actions())
    }

    /// The snapshot to plan on. A set-up's objects are in none.
    pub(crate) fn history(&self) -> Option<&History> {
        let base = self.base.as_ref().filter(|_| self.setup.is_none())?;
        base.configuration.history.as_ref()
    }

    /// Only a simulation can plan those and run none.
    pub(crate) fn has_actions(&self) -> bool {
        let has_trigger =
            |it: &Module| it.objects().any(|(_, it)| it.action_triggers().count() > 0);
        modules(&self.head.configuration).iter().any(has_trigger)
    }

    /// Whether building the base leaves nothing behind but a state: no file, and no object in a service.
    pub(crate) fn lives_in_its_state(&self, is_simulated: bool) -> bool {
        let mut types = self.base.iter().flat_map(|it| &it.requirements.types);
        let writes_files =
            types.any(|(name, it)| it.facts().api == Api::None && name.ends_with("_file"));
        self.setup.is_none() && !writes_files && (is_simulated || self.is_better_applied())
    }

    /// Earlier engines cannot attach to a provider without `init`.
    pub(crate) fn can_be_hosted(&self) -> bool {
        self.sides().all(|it| it.toolchain.is_at_least(1, 1, 0))
    }

    /// Of both sides, since the head reads the state that the base writes.
    pub(crate) fn reads(&self) -> ReferencedAttributes {
        referenced_attributes(self.sides().map(|it| &it.configuration))
    }

    pub(crate) fn moves_a_release(&self) -> bool {
        let mut old = self.base.iter().flat_map(|it| it.toolchain.releases());
        old.any(|(subject, version)| {
            self.head
                .toolchain
                .version_of(&subject)
                .is_some_and(|it| it != version)
        })
    }

    /// What is worth applying once the plan is known. `is_served` says whether a provider has a service here.
    pub(crate) fn emulation(
        &self,
        planned: &Comparison,
        is_served: impl Fn(&ProviderId) -> bool,
    ) -> Option<Layer> {
        let graph = Graph::new(&self.head.configuration);
        let has_service = |symbol: &Symbol| {
            graph.object(symbol).is_none_or(|it| it.name != "resource")
                || graph.provider(symbol).is_none_or(|it| is_served(&it))
        };
        // A new release may fail as it reads what it does not change.
        if self.moves_a_release() {
            let mut providers = self.head.toolchain.providers.keys();
            return providers
                .all(&is_served)
                .then(|| Layer::RealApply(Vec::new()));
        }
        let is_slow = |symbol: &Symbol| {
            graph.object(symbol).is_some_and(|it| {
                it.name == "resource"
                    && graph
                        .provider(symbol)
                        .is_some_and(|of| of.facts().is_slow(it.label(0)))
            })
        };
        let changes = planned.changes.iter().chain(&planned.possible_changes);
        let worth_applying = changes.filter(|change| {
            let Some(symbol) = graph.find(&change.address) else {
                return false;
            };
            // An API refuses a new object at once, so only what must be built first has to be quick.
            let is_new = |it: &Symbol| *it == symbol && change.action == Action::Create;
            matches!(
                change.action,
                Action::Create | Action::Update | Action::Replace
            ) && graph
                .upstream([symbol.clone()])
                .iter()
                .all(|it| has_service(it) && (is_new(it) || !is_slow(it)))
        });
        let targets = worth_applying
            .map(|it| it.address.clone())
            .unique()
            .collect_vec();
        // The base must build what only the head reads, or it would be unknown as the real one is not.
        let needed = graph.upstream(targets.iter().filter_map(|it| graph.find(it)));
        // By instance, since a target with no key matches nothing in a repeated module.
        let is_needed = |it: &&String| graph.find(it).is_some_and(|it| needed.contains(&it));
        let needed = planned
            .instances
            .iter()
            .filter(is_needed)
            .cloned()
            .collect_vec();
        let moves = planned
            .changes
            .iter()
            .filter_map(|it| Some([it.moved_from.clone()?, it.address.clone()]));
        (!targets.is_empty()).then(|| {
            Layer::RealApply(
                targets
                    .into_iter()
                    .chain(needed)
                    .chain(moves.flatten())
                    .unique()
                    .collect(),
            )
        })
    }
}

impl Comparison {
    /// Takes what only a real apply shows. Whatever that could not build leaves the plan standing.
    pub(crate) fn add_emulation(&mut self, pair: &ComparisonInput, applied: Comparison) {
        let is_apply_only =
            |stage| matches!(stage, Stage::Step(StepKind::Apply) | Stage::SecondPlan);
        let (is_upgrade, obstacle) = (pair.moves_a_release(), applied.obstacle());
        let doubts = applied.unaccounted.iter().flatten();
        (self.doubts).extend(
            doubts
                .filter(|it| matches!(it, Doubt::Catalogue { .. }))
                .cloned(),
        );
        // An error with no place may come of planning only a part of the root.
        let is_placed = |it: &Finding| is_upgrade || it.diagnostic.file.is_some();
        let findings = applied.findings.into_iter().filter(|it| {
            is_apply_only(it.stage)
                || (it.is_new_error() && applied.baseline_works && is_placed(it))
        });
        let comes_of_targets =
            |it: &Finding| it.diagnostic.summary == "Configuration contains unknown value";
        // The simulation has told which of the guarded changes are certain.
        self.findings.extend(
            findings.filter(|it| it.new && !is_guards(&it.diagnostic) && !comes_of_targets(it)),
        );
        self.calls.extend(applied.calls);
        if is_upgrade && applied.has_state {
            // A real program's read is the truth, where the simulation only echoes.
            let graph = Graph::new(&pair.head.configuration);
            let is_real = |address: &str| {
                graph
                    .find(address)
                    .and_then(|it| graph.provider(&it))
                    .is_some_and(|it| matches!(it.facts().api, Api::Server | Api::None))
            };
            let read = applied
                .changes
                .into_iter()
                .filter(|it| is_real(&it.address))
                .collect_vec();
            for known in [&mut self.changes, &mut self.possible_changes] {
                known.retain(|it| !read.iter().any(|other| other.address == it.address));
            }
            self.changes.extend(read);
        }
        if applied.depth == Depth::Apply
            && (applied.coverage.exercised > 0
                || self.findings.iter().any(|it| is_apply_only(it.stage)))
        {
            (self.depth, self.coverage.exercised) = (
                Depth::Apply,
                applied.coverage.exercised.min(self.coverage.total),
            );
        } else {
            self.notes
                .extend(obstacle.map(|why| format!("It was planned, but not applied. {why}")));
        }
        if applied.coverage.exercised >= self.coverage.total {
            // The service has answered the look-ups that the simulation made up.
            self.unverified.retain(|it| {
                applied
                    .unverified
                    .iter()
                    .any(|other| other.address == it.address)
            });
        }
        let is_changed = |address: &str| self.changes.iter().any(|it| it.address == address);
        let unbuilt = applied
            .unverified
            .into_iter()
            .filter(|it| !is_upgrade && is_changed(&it.address));
        let unbuilt = unbuilt
            .filter(|it| {
                self.unverified
                    .iter()
                    .all(|known| known.address != it.address)
            })
            .collect_vec();
        self.unverified.extend(unbuilt);
    }

    /// A simulated state holds only what the configuration reads, and a new release may expect more.
    pub(crate) fn may_fail_on_a_sparse_state(&self, pair: &ComparisonInput) -> bool {
        let is_of_the_plan =
            |it: &Finding| it.is_new_error() && it.stage == Stage::Step(StepKind::Plan);
        pair.moves_a_release()
            && pair.history().is_none()
            && self.is_base_built
            && self.findings.iter().any(is_of_the_plan)
    }

    /// Keeps the new errors that come back on a state with every attribute filled.
    pub(crate) fn held_to(mut self, fuller: Self) -> Self {
        if !(fuller.is_base_built && fuller.baseline_works) {
            return self;
        }
        if !fuller.findings.iter().any(Finding::is_new_error) {
            return fuller;
        }
        let comes_back = |it: &Finding| fuller.findings.iter().any(|other| other.reads_as(it));
        self.findings
            .retain(|it| !it.is_new_error() || comes_back(it));
        if !self.findings.iter().any(Finding::is_new_error) {
            let why = "The new release refuses the simulated state, for a reason that changes with its made-up values.";
            self.doubts.push(Doubt::NotPlanned(why.to_owned()));
        }
        self
    }

    /// Whether the run says too little for a release to count as passing.
    pub(crate) fn is_shallow(&self) -> bool {
        !self.has_state || self.coverage.planned == 0
    }
}
