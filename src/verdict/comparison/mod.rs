//! What the head of a comparison does that its base does not.

pub(crate) mod assumptions;
pub(crate) mod breaks;
pub(crate) mod changes;
pub(crate) mod doubt;
mod excusing;
pub(crate) mod findings;
pub(crate) mod history;
pub(crate) mod impact;
pub(crate) mod init;
pub(crate) mod judge;
pub(crate) mod layers;
mod learning;
pub(crate) mod module_tests;
pub(crate) mod moves;
pub(crate) mod noise;
pub(crate) mod prerequisites;
pub(crate) mod slice;
pub(crate) mod source;
pub(crate) mod stages;
pub(crate) mod state;
#[cfg(test)]
mod tests;
pub(crate) mod traced_root;
pub(crate) mod unattributed;
pub(crate) mod values;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use itertools::Itertools;

use self::doubt::Doubt;
use self::history::PlannedOn;
use self::judge::{Judgement, Untried};
use self::unattributed::{Control, UnattributedError};
use super::secrets;
use crate::failure::signature::{same_error, same_panic};
use crate::hcl::Requirements;
use crate::model::{
    Action, Calls, Change, Configuration, Depth, Diagnostic, EngineKind, Invocation, Panic,
    ProviderId, Severity, StepKind, Subject, Toolchain, Version,
};
use crate::text::Redactor;
use crate::verdict::comparison::moves::Move;

/// A root that is ready to run: its settings are applied and its modules copied in.
#[derive(Clone, Debug)]
pub(crate) struct Side {
    pub(crate) configuration: Configuration,
    pub(crate) toolchain: Toolchain,

    pub(crate) requirements: Requirements,
    /// The providers that cannot be had, each with the reason.
    pub(crate) absent: BTreeMap<ProviderId, String>,
    /// The same for modules, by their `source`.
    pub(crate) missing_modules: BTreeMap<String, String>,
    /// The modules whose source failed, each with the error. That matters only if one must run.
    pub(crate) outages: BTreeMap<String, String>,
    /// The blocks that no edit reaches, and that are there only because the rest needs them.
    pub(crate) bystanders: BTreeSet<String>,
    /// Those, and the blocks that only a new release reaches.
    pub(crate) unedited: BTreeSet<String>,
    pub(crate) substitutes: BTreeMap<Subject, Substitute>,
    pub(crate) notes: Vec<String>,
}

/// A release that runs because the source lacks the one asked for.
#[derive(Clone, Debug)]
pub(crate) struct Substitute {
    pub(crate) ran: Version,
    /// The nearest one on the other side of that.
    pub(crate) other: Option<Version>,
}

#[derive(Clone, Debug)]
pub(crate) struct ComparisonInput {
    /// Without it, `head` is built from empty.
    pub(crate) base: Option<Side>,
    pub(crate) head: Side,
    /// Applied before either, to seed the environment.
    pub(crate) setup: Option<Side>,
    /// Go no deeper than this.
    pub(crate) depth: Depth,
    pub(crate) time: Duration,
    /// What sets that time.
    pub(crate) time_limit: &'static str,
    /// Whether the head's plan is wanted as the engine prints it.
    pub(crate) exports: bool,
    /// How a sentence starts that is about the base, and one about the head.
    pub(crate) names: [&'static str; 2],
}

impl Side {
    /// Only for reading: it has no releases, and its remote modules are not there.
    pub(crate) fn unprepared(configuration: Configuration) -> Self {
        Self {
            configuration,
            toolchain: Toolchain {
                engine: EngineKind::Terraform,
                engine_version: Version::new(0, 0, 0),
                providers: BTreeMap::new(),
            },
            requirements: Requirements::default(),
            absent: BTreeMap::new(),
            missing_modules: BTreeMap::new(),
            outages: BTreeMap::new(),
            bystanders: BTreeSet::new(),
            unedited: BTreeSet::new(),
            substitutes: BTreeMap::new(),
            notes: Vec::new(),
        }
    }
}

impl ComparisonInput {
    pub(crate) fn release(&self, subject: &Subject) -> Option<&Version> {
        self.head.toolchain.version_of(subject)
    }

    /// With this release on the head.
    pub(crate) fn with(&self, subject: &Subject, version: &Version) -> Self {
        let mut pair = self.clone();
        pair.head.toolchain = self.head.toolchain.with(subject, version);
        pair
    }

    pub(crate) fn redactor(&self) -> Redactor {
        let sides = self.base.iter().chain(&self.setup).chain([&self.head]);
        secrets::redactor(sides.map(|it| &it.configuration))
    }
}

/// Its diffs hold only what may be shown, but an error may quote a secret.
#[derive(Clone, Debug, Default)]
pub(crate) struct Comparison {
    pub(crate) depth: Depth,
    pub(crate) coverage: Coverage,
    /// All that the head's plan covers.
    pub(crate) instances: Vec<String>,
    /// Less the environment's noise.
    pub(crate) changes: Vec<ResourceChange>,
    /// Those that rest on what only the real account knows.
    pub(crate) possible_changes: Vec<ResourceChange>,
    /// Whether the head was planned on a state of the base's.
    pub(crate) has_state: bool,
    /// Whether there was such a state, even if the head could not be planned.
    pub(crate) is_base_built: bool,
    /// The resources, without their keys, that this state lacks or that could not be planned on it even as they were.
    pub(crate) unbuilt: BTreeSet<String>,
    pub(crate) snapshot: Option<PlannedOn>,
    /// As `show -json` prints it, if that is wanted.
    pub(crate) plan: Option<serde_json::Value>,
    /// Whether the simulation alone showed a break.
    pub(crate) breaks_in_simulation: bool,
    pub(crate) changed_outputs: Vec<OutputChange>,
    /// The creations and deletions, with their values. Those may be secret.
    pub(crate) whole_objects: Vec<Change>,
    /// Deleted instances that look like created ones.
    pub(crate) renames: Vec<Move>,
    /// The blocks that were seen to keep those.
    pub(crate) moves: Vec<Move>,

    pub(crate) findings: Vec<Finding>,
    pub(crate) unverified: Vec<Unverified>,
    /// Those about the run as a whole.
    pub(crate) doubts: Vec<Doubt>,
    /// The edits that no run accounts for. Until one is judged, that is all of them.
    pub(crate) unaccounted: Option<Vec<Doubt>>,
    pub(crate) untried: Option<Untried>,
    /// New errors that rest on a guess, and that may yet prove to be the head's own.
    pub(crate) suspects: Vec<(UnattributedError, Control)>,
    /// False if `base` has errors of its own.
    pub(crate) baseline_works: bool,
    /// Those of the head.
    pub(crate) calls: Calls,
    pub(crate) notes: Vec<String>,
}

/// In managed resource instances.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Coverage {
    pub(crate) planned: usize,
    pub(crate) exercised: usize,
    pub(crate) total: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct Unverified {
    pub(crate) address: String,
    pub(crate) reason: String,
}

#[derive(Clone, Debug)]
pub(crate) struct ResourceChange {
    pub(crate) address: String,
    pub(crate) action: Action,
    pub(crate) moved_from: Option<String>,
    pub(crate) attributes: Vec<String>,
    pub(crate) forced_by: Vec<String>,
    /// It rests on a placeholder, so the real plan may differ.
    pub(crate) unverified: bool,
    /// Of a possible change, the values that decide it.
    pub(crate) depends_on: Vec<String>,
    /// Of one that only some of the values tried have, a clause that says which.
    pub(crate) when: Option<String>,
    /// The replaced resources that it changes because of.
    pub(crate) caused_by: Vec<String>,
    /// The edited blocks, values, files or releases that reached it.
    pub(crate) edits: Vec<String>,
    /// Of an object that is destroyed, the arguments that tell which it is: `name = "orders"`.
    pub(crate) lost: Vec<String>,
    pub(crate) actions: Vec<Invocation>,
    /// Lines that start with `+`, `-`, `!` or a space.
    pub(crate) diff: Vec<String>,
    pub(crate) file: Option<String>,
    pub(crate) line: Option<u32>,
}

#[derive(Clone, Debug)]
pub(crate) struct OutputChange {
    pub(crate) name: String,
    /// As those of a [`ResourceChange`].
    pub(crate) edits: Vec<String>,
    pub(crate) diff: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Stage {
    Format,
    Init,
    Step(StepKind),
    SecondPlan,
    Test,
}

#[derive(Clone, Debug)]
pub(crate) struct Finding {
    pub(crate) stage: Stage,
    /// Its file is from the top of the repository. Of a panic, it holds only the place.
    pub(crate) diagnostic: Diagnostic,
    pub(crate) panic: Option<Panic>,
    /// The base does not have it.
    pub(crate) new: bool,
}

impl Comparison {
    /// In place of any earlier one.
    pub(crate) fn adopt(&mut self, judgement: Judgement) {
        let was_possible =
            |address: &str| self.possible_changes.iter().any(|it| it.address == address);
        self.unverified.retain(|it| !was_possible(&it.address));
        let known: BTreeSet<_> = self
            .unverified
            .iter()
            .map(|it| it.address.clone())
            .collect();
        let unverified = judgement.unverified.into_iter();
        self.unverified
            .extend(unverified.filter(|it| !known.contains(&it.address)));
        (self.changes, self.possible_changes) = (judgement.changes, judgement.possible_changes);
        (self.changed_outputs, self.plan) = (judgement.changed_outputs, judgement.plan);
        self.unaccounted = Some(judgement.doubts);
    }

    /// Why the run got no further, as a sentence.
    pub(crate) fn obstacle(&self) -> Option<String> {
        self.doubts
            .iter()
            .find_map(Doubt::obstacle)
            .map(str::to_owned)
    }

    /// All that keeps it from passing, the most telling first.
    pub(crate) fn all_doubts(&self) -> Vec<Doubt> {
        let destroyed = self
            .possible_changes
            .iter()
            .filter(|it| it.action.destroys());
        let destroyed = destroyed.map(|it| Doubt::MayDestroy {
            address: it.address.clone(),
            action: it.action,
            when: it.when.clone(),
        });
        let is_explained =
            !self.doubts.is_empty() || self.findings.iter().any(Finding::is_new_error);
        let unjudged = (self.unaccounted.is_none() && !is_explained).then_some(Doubt::NoEvidence);
        let unaccounted = self.unaccounted.iter().flatten().cloned();
        let all = self
            .doubts
            .iter()
            .cloned()
            .chain(unjudged)
            .chain(destroyed)
            .chain(unaccounted);
        all.unique().collect()
    }
}

impl ResourceChange {
    pub(crate) fn certainly_destroys(&self) -> bool {
        self.action.destroys() && !self.unverified
    }
}

impl Finding {
    pub(crate) fn new(stage: Stage, diagnostic: Diagnostic) -> Self {
        Self {
            stage,
            diagnostic,
            panic: None,
            new: true,
        }
    }

    pub(crate) fn is_error(&self) -> bool {
        self.diagnostic.severity == Severity::Error
    }

    pub(crate) fn is_new_error(&self) -> bool {
        self.new && self.is_error()
    }

    /// Its summary and its detail.
    pub(crate) fn text(&self) -> (String, String) {
        match &self.panic {
            Some(panic) => (
                format!("panic: {}", panic.message),
                panic.function.iter().map(|it| format!("in {it}")).collect(),
            ),
            None => (
                self.diagnostic.summary.clone(),
                self.diagnostic.detail.clone(),
            ),
        }
    }

    /// Whether it says the same, wherever it says it.
    pub(crate) fn reads_as(&self, other: &Self) -> bool {
        match (&self.panic, &other.panic) {
            (None, None) => same_error(&self.diagnostic, &other.diagnostic),
            (Some(one), Some(other)) => same_panic(one, other),
            _ => false,
        }
    }
}
