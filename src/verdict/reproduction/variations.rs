//! The ways of running a claim: first what it describes, then what it may have left unsaid.

use itertools::Itertools;

use super::attempt::{Attempt, Ending};
use super::claim::Claim;
use super::experiment::Experiment;
use super::prepared::Prepared;
use crate::failure::signature::Symptom;
use crate::hcl::attributes::referenced_attributes;
use crate::model::Api;
use crate::model::EngineCommand;
use crate::model::{Configuration, Fault, RunMode, Step, StepKind};
use crate::rewrite::repair::Draft;
use crate::text::pattern;
use crate::wire::select::{logged_stale_read, select_exchanges};

/// Further runs of a failure that is said to come and go.
const REPEATS: usize = 5;

#[derive(Clone)]
pub(crate) struct Variation {
    /// Without its revisions, which repairs change.
    outline: Experiment,
    last_revision_only: bool,
    /// Whether its ending is the verdict if the failure never appears.
    pub(crate) decides: bool,
    /// Its conditions, in words.
    pub(crate) sentences: Vec<String>,
    pub(crate) is_guess: bool,
    /// Counted from 0.
    pub(crate) repeat: usize,
}

impl Variation {
    fn of(outline: Experiment, decides: bool) -> Self {
        Self {
            outline,
            last_revision_only: false,
            decides,
            sentences: Vec::new(),
            is_guess: false,
            repeat: 0,
        }
    }

    pub(crate) fn experiment(&self, mut revisions: Vec<Configuration>) -> Experiment {
        if self.last_revision_only {
            revisions.drain(..revisions.len().saturating_sub(1));
        }
        Experiment {
            revisions,
            ..self.outline.clone()
        }
    }

    fn under(mut self, conditions: RunMode) -> Self {
        let replayed = select_exchanges(&conditions.replay)
            .into_iter()
            .map(|(_, sentence)| sentence);
        let fault = conditions.fault.map(|fault| match fault {
            Fault::StaleRead(read) => format!("Read number {read} of each new object was answered \"not found\". Without that, the run passes."),
            Fault::NoServer => "No server was listening, as the report's own error shows.".to_owned(),
        });
        let simulated = conditions.simulation.as_ref().map(|_| "No service answers for this provider, so its objects were simulated. Its own code validated and planned.".to_owned());
        self.sentences = replayed.chain(fault).chain(simulated).collect();
        self.is_guess = matches!(conditions.fault, Some(Fault::StaleRead(_)));
        self.outline.conditions = conditions;
        self
    }
}

/// The first variation, and those to try in turn for as long as the runs pass.
pub(crate) fn as_claimed(claim: &Claim, prepared: &Prepared) -> (Variation, Vec<Variation>) {
    // A failure that needs no old state can be searched for further back, so that is tried first.
    let tries_fresh = claim.options.state_from.is_empty() && !prepared.history.is_empty();
    let histories = tries_fresh
        .then(Vec::new)
        .into_iter()
        .chain([prepared.history.clone()]);
    let variation = |history, (last_steps, decides)| {
        let outline = Experiment {
            toolchain: prepared.toolchain.clone(),
            history,
            revisions: Vec::new(),
            conditions: RunMode::default(),
            last_steps,
            has_setup: claim.options.first_is_setup,
            completes_providers: claim.may_complete_providers(),
        };
        Variation::of(outline, decides).under(claim.given_conditions())
    };
    let (shallowest, deeper) = depths(claim);
    let depths = std::iter::once((shallowest.clone(), true)).chain(deeper);
    let mut all = (depths.cartesian_product(histories.collect_vec()))
        .map(|(depth, history)| variation(history, depth))
        .collect_vec();
    (all.remove(0), all)
}

/// What the claim says fails, and then what goes deeper, each with whether it decides the verdict.
fn depths(claim: &Claim) -> (Vec<Step>, Vec<(Vec<Step>, bool)>) {
    use Step::{Apply, Destroy, Plan, Validate};
    let twice = || vec![Plan, Apply, Plan, Apply];
    let until = claim.options.until;
    if !claim.commands.is_empty() {
        let mut steps = claim
            .commands
            .iter()
            .flat_map(EngineCommand::steps)
            .collect_vec();
        // A report's list often stops short of the plan that it shows.
        let needs_plan = claim
            .signatures
            .first()
            .is_some_and(|it| matches!(it.symptom, Symptom::Change(_)))
            && claim.commands.last().is_some_and(|it| it.verb != "plan");
        steps.extend(needs_plan.then_some(Plan));
        return (steps, vec![]);
    }
    match (
        claim.signatures.first().map(|first| &first.symptom),
        until.or(claim.failing_step),
    ) {
        (None, _) if until.is_none() => (vec![Plan, Apply, Plan], vec![]),
        (_, Some(StepKind::Validate)) if until.is_some() => (vec![Validate], vec![]),
        (_, Some(StepKind::Plan)) if until.is_some() => (vec![Plan], vec![]),
        (Some(Symptom::Change(_)), _) => (vec![Plan, Apply, Plan], vec![]),
        (Some(Symptom::Output(_) | Symptom::Ignored), _) => (vec![Plan, Apply], vec![]),
        (_, Some(StepKind::Validate)) => (vec![Validate], vec![(twice(), false)]),
        (_, Some(StepKind::Plan)) => (vec![Plan], vec![(twice(), false)]),
        (_, Some(StepKind::Apply)) => (twice(), vec![]),
        (_, Some(StepKind::Destroy)) => (vec![Plan, Apply, Destroy], vec![]),
        (_, None) if claim.revisions.len() > 1 => (twice(), vec![]),
        (_, None) => (vec![Validate, Plan], vec![(twice(), true)]),
    }
}

/// What else to try once the claim as it stands has not shown the failure.
pub(crate) fn guessed(
    claim: &Claim,
    prepared: &Prepared,
    tried: &Attempt,
) -> Vec<(Variation, Draft)> {
    let mut base =
        Variation::of(tried.experiment.clone(), false).under(tried.experiment.conditions.clone());
    base.outline.revisions.clear();
    let passed = matches!(tried.ending, Ending::Passed);
    let mut variations = Vec::new();
    if claim.is_report {
        if !claim.commands.is_empty() {
            // The listed commands may be only the last of those that were run.
            let with = |last_steps| Variation {
                outline: Experiment {
                    last_steps,
                    ..base.outline.clone()
                },
                ..base.clone()
            };
            variations.push(with(
                [&[Step::Plan, Step::Apply], &base.outline.last_steps[..]].concat(),
            ));
            variations.push(with(vec![Step::Plan, Step::Apply, Step::Plan]));
        }
        if !passed
            && prepared
                .toolchain
                .providers
                .keys()
                .any(|it| it.facts().api == Api::Cloud)
            && prepared.toolchain.is_at_least(1, 1, 0)
        {
            variations.extend(simulated(claim, prepared, &base));
        }
        if passed {
            variations.extend(stale_reads(claim, &base));
            variations.extend(replay(claim, &base));
            variations.extend(over_older_state(claim, prepared, &base));
            let repeats = (1..=REPEATS).filter(|_| claim.is_intermittent);
            variations.extend(repeats.map(|repeat| Variation {
                repeat,
                ..base.clone()
            }));
        }
        if claim.says(pattern!(r"\bdial (?:tcp|unix)|connection refused")) {
            variations.push(base.clone().under(fault(Fault::NoServer)));
        }
        if claim.revisions.len() > 1 {
            variations.push(Variation {
                last_revision_only: true,
                ..base.clone()
            });
        }
    }
    let mut drafts = variations
        .into_iter()
        .map(|variation| (variation, tried.draft.clone()))
        .collect_vec();
    if passed {
        drafts.extend(
            tried
                .draft
                .alternatives()
                .into_iter()
                .map(|draft| (base.clone(), draft)),
        );
    }
    for (subject, version) in prepared.fallbacks.iter().filter(|_| claim.is_report) {
        let mut other = base.clone();
        other.outline = base.outline.on(subject, version);
        drafts.push((
            other.clone(),
            prepared
                .draft
                .clone()
                .for_engine(&other.outline.toolchain.engine_version),
        ));
    }
    drafts
}

fn fault(fault: Fault) -> RunMode {
    RunMode {
        fault: Some(fault),
        ..RunMode::default()
    }
}

fn stale_reads(claim: &Claim, base: &Variation) -> Vec<Variation> {
    let vanished = pattern!(
        r"(?i)was present, but now absent|\b(?:reading|waiting for|after creat\w+)\b.*(?:couldn't find resource|empty result|not ?found|NoSuch|\b404\b)"
    );
    let is_guess = !logged_stale_read(&claim.exchanges);
    let reads = (1..=3).filter(|_| claim.says(vanished));
    reads
        .map(|read| {
            let mut variation = base.clone().under(fault(Fault::StaleRead(read)));
            variation.outline.last_steps = vec![Step::Plan, Step::Apply];
            Variation {
                is_guess,
                ..variation
            }
        })
        .collect()
}

fn replay(claim: &Claim, base: &Variation) -> Option<Variation> {
    let (replay, sentences): (Vec<_>, Vec<_>) =
        select_exchanges(&claim.exchanges).into_iter().unzip();
    (!replay.is_empty()).then(|| Variation {
        sentences,
        ..base.clone().under(RunMode {
            replay,
            ..RunMode::default()
        })
    })
}

/// "It worked on the old release" often means that the old release wrote the state. So does a plan
/// that changes what nobody edited, or that fails only for the reporter.
fn over_older_state(claim: &Claim, prepared: &Prepared, base: &Variation) -> Vec<Variation> {
    let is_older = |(provider, good): &(_, _)| {
        prepared
            .toolchain
            .providers
            .get(*provider)
            .is_some_and(|bad| *good < bad)
    };
    let may_need_state = claim.failing_step == Some(StepKind::Plan)
        || claim.signatures.is_empty()
        || claim
            .signatures
            .iter()
            .any(|it| matches!(it.symptom, Symptom::Change(_)))
        || claim.says(pattern!(r"(?i)upgrad\w+ .*state|state .*upgrad"));
    let previous = prepared
        .previous
        .iter()
        .map(|(provider, version)| (provider, version))
        .filter(|_| may_need_state);
    let writers = claim
        .known_good
        .iter()
        .find(is_older)
        .into_iter()
        .chain(previous)
        .unique()
        .filter(|_| prepared.history.is_empty());
    writers
        .map(|(provider, good)| {
            let mut variation = base.clone();
            variation.outline.history = vec![(provider.clone(), good.clone())];
            variation
        })
        .collect()
}

/// For a failure of validating, planning or upgrading state, where no service can build the resources.
fn simulated(claim: &Claim, prepared: &Prepared, base: &Variation) -> Vec<Variation> {
    let mut variation = base.clone().under(RunMode {
        simulation: Some(referenced_attributes(&claim.revisions)),
        ..RunMode::default()
    });
    variation.outline.last_steps = vec![Step::Plan, Step::Apply, Step::Plan];
    let older = over_older_state(claim, prepared, &variation);
    [variation].into_iter().chain(older).collect()
}

/// `tried` again, after a set-up that builds what the reporter already had.
pub(crate) fn with_setup(tried: &Attempt) -> Variation {
    let outline = Experiment {
        revisions: Vec::new(),
        history: Vec::new(),
        has_setup: true,
        ..tried.experiment.clone()
    };
    Variation::of(outline, false).under(tried.experiment.conditions.clone())
}

/// `tried` again, through an apply, since a look-up waits for the object that is declared beside it.
pub(crate) fn applied(tried: &Attempt) -> Variation {
    let outline = Experiment {
        revisions: Vec::new(),
        last_steps: vec![Step::Plan, Step::Apply],
        ..tried.experiment.clone()
    };
    Variation::of(outline, false).under(tried.experiment.conditions.clone())
}
