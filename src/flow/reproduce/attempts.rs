//! Tries the ways in which a claim could be true, repairing as it goes, until its failure appears.

use anyhow::Result;
use itertools::Itertools;

use crate::failure::signature::{Resource, Signature};
use crate::flow::Context;
use crate::hcl;
use crate::hcl::references::declared_by;
use crate::model::unless_unverifiable;
use crate::model::{Observation, Scenario, Schemas, Step, StepResult, errors};
use crate::rewrite::repair::{Complaint, Draft};
use crate::runner::Session;
use crate::verdict::reproduction::attempt::{Attempt, Ending, Reproduction};
use crate::verdict::reproduction::claim::Claim;
use crate::verdict::reproduction::control::is_written_by_a_resource;
use crate::verdict::reproduction::experiment::{Experiment, Shown, overlaid};
use crate::verdict::reproduction::observations::told_in;
use crate::verdict::reproduction::prepared::Prepared;
use crate::verdict::reproduction::variations;
use crate::verdict::reproduction::variations::Variation;

/// Validation shows errors in layers, and a value may take several candidates.
const MOST_ROUNDS: usize = 30;

struct Attempts<'a> {
    context: &'a Context,
    claim: &'a Claim,
    session: Session,
    /// With the types that they were read for. A repair can add one.
    schemas: Option<(Vec<String>, Schemas)>,
    /// The last attempt before a failing bystander was left out. Going without it counts only if
    /// the reported failure then appears.
    with_bystanders: Option<Attempt>,
}

/// The attempt that reproduced the failure, or else the one that ran what the claim describes.
pub(super) async fn reproduce(
    context: &Context,
    claim: &Claim,
    prepared: &Prepared,
) -> Result<Attempt> {
    let mut attempts = Attempts {
        context,
        claim,
        session: context.runner.session(),
        schemas: None,
        with_bystanders: None,
    };
    let (first, further) = variations::as_claimed(claim, prepared);
    let mut decisive = attempts.attempt(&first, prepared.draft.clone()).await?;
    for variation in further {
        if !matches!(decisive.ending, Ending::Passed) {
            break;
        }
        let attempt = attempts.attempt(&variation, decisive.draft.clone()).await?;
        if variation.decides || matches!(attempt.ending, Ending::Reproduced(_)) {
            decisive = attempt;
        }
    }
    if matches!(decisive.ending, Ending::Reproduced(_)) || decisive.could_not_load() {
        return Ok(decisive);
    }
    let with_bystanders = attempts
        .with_bystanders
        .take()
        // With nothing to look for, two releases can be compared only on a run that passes.
        .filter(|_| !claim.signatures.is_empty() || claim.known_good.is_empty());
    let built = attempts.with_existing_objects(&decisive).await?;
    for (variation, draft) in built
        .into_iter()
        .chain(variations::guessed(claim, prepared, &decisive))
    {
        if variation.repeat > 0 {
            attempts.session = context.runner.session_for(variation.repeat);
        }
        let attempt = unless_unverifiable(attempts.attempt(&variation, draft).await)?.ready();
        if let Some(attempt) = attempt.filter(|it| matches!(it.ending, Ending::Reproduced(_))) {
            return Ok(attempt);
        }
    }
    Ok(with_bystanders.unwrap_or(decisive))
}

impl Attempts<'_> {
    /// The text runs unrepaired first, since a slip may be the very bug.
    async fn attempt(&mut self, variation: &Variation, mut draft: Draft) -> Result<Attempt> {
        let _task = self.context.progress.task("Reproducing");
        let mut round = 0;
        loop {
            let experiment = variation.experiment(draft.configurations());
            let observation = self.session.run(&experiment.scenario()).await?;
            let (ending, stopped_at) = self.conclude(variation, &experiment, &observation).await?;
            let mut attempt = Attempt {
                experiment,
                draft: draft.clone(),
                observation,
                ending,
            };
            round += 1;
            if let (Ending::Reproduced(found), Some(step)) = (&attempt.ending, stopped_at) {
                if round < MOST_ROUNDS && draft.adopt_reported_values(&found.sighting.text) {
                    continue;
                }
                // The failure must stay once a file that the report does not show is there.
                let unshown = found.sighting.diagnostic.as_ref().filter(|it| {
                    self.claim.is_report && !is_written_by_a_resource(it, &attempt.experiment)
                });
                if round < MOST_ROUNDS && unshown.is_some_and(|it| draft.create_missing_file(it)) {
                    continue;
                }
                attempt.experiment = attempt.experiment.up_to(step);
                return Ok(attempt);
            }
            let Some(step) = stopped_at.filter(|_| round < MOST_ROUNDS) else {
                return Ok(attempt);
            };
            let skipped_revisions =
                draft.configurations().len() - attempt.experiment.revisions.len();
            let complaint = Complaint {
                revision: skipped_revisions + attempt.experiment.revision_at(step),
                errors: errors(&attempt.observation.steps[step]).collect(),
            };
            tracing::debug!(
                "round {round} stopped at step {step}: {:#?}",
                complaint.errors
            );
            let is_gap = matches!(attempt.ending, Ending::Untestable(_));
            if !is_gap && draft.mend(&complaint, self.schemas(&attempt.experiment, &draft).await?) {
                continue;
            }
            if !self.leave_out_bystanders(&mut draft, &attempt.observation.steps[step]) {
                return Ok(attempt);
            }
            self.with_bystanders.get_or_insert(attempt);
        }
    }

    /// Also gives the step that showed the symptom or that stopped the run.
    async fn conclude(
        &self,
        variation: &Variation,
        experiment: &Experiment,
        observation: &Observation,
    ) -> Result<(Ending, Option<usize>)> {
        let mut other = (Ending::Passed, None);
        let mut signatures = self.claim.signatures.clone();
        if signatures.is_empty() {
            signatures = told_in(&self.claim.words, experiment, observation);
            if let Some(step) = observation.steps.iter().position(|it| it.failed) {
                other = (Ending::Failed(step), Some(step));
            }
            if let Some(why) = &observation.untestable {
                other.0 = Ending::Untestable(why.to_string());
            }
        }
        for signature in &signatures {
            match experiment.read(signature, observation) {
                Shown::Fails(step, sighting) => {
                    if let Some(doubt) = self
                        .doubt(&experiment.up_to(step), signature, observation)
                        .await?
                    {
                        return Ok((Ending::Untestable(doubt), None));
                    }
                    let reproduction = Reproduction {
                        reported: signature.clone(),
                        sighting: *sighting,
                        result: observation.steps[step].clone(),
                        conditions: variation.sentences.clone(),
                        is_guess: variation.is_guess,
                        whole: experiment.clone(),
                    };
                    return Ok((Ending::Reproduced(Box::new(reproduction)), Some(step)));
                }
                Shown::Passes => {}
                Shown::Differs(step) => other = (Ending::Failed(step), Some(step)),
                Shown::Gap(step, why) => other = (Ending::Untestable(why), Some(step)),
                Shown::Untestable(why) => other = (Ending::Untestable(why), None),
            }
        }
        Ok(other)
    }

    /// Why a failure under a replayed or injected response does not count.
    async fn doubt(
        &self,
        experiment: &Experiment,
        signature: &Signature,
        observation: &Observation,
    ) -> Result<Option<String>> {
        if !experiment.is_overlaid() {
            return Ok(None);
        }
        let control = experiment.without_conditions();
        let controlled = self.context.runner.probe(&control.scenario(), 0).await?;
        let passes = matches!(control.read(signature, &controlled), Shown::Passes);
        Ok((!passes || overlaid(observation) == 0).then(|| {
            "the control run, without the replayed or injected response, does not pass".to_owned()
        }))
    }

    /// Empty until the text parses, and for an engine too old to print them.
    async fn schemas(&mut self, experiment: &Experiment, draft: &Draft) -> Result<&Schemas> {
        static NONE: std::sync::LazyLock<Schemas> = std::sync::LazyLock::new(Schemas::default);
        let types = (experiment.revisions.iter())
            .flat_map(|revision| hcl::requirements(revision).types.into_keys());
        let types = types.sorted().dedup().collect_vec();
        let has_all = |(known, _): &(Vec<String>, _)| types.iter().all(|it| known.contains(it));
        if !self.schemas.as_ref().is_some_and(has_all) && draft.parses() {
            let schemas = self.read_schemas(experiment, types.clone()).await?;
            self.schemas = Some((types, schemas));
        }
        Ok(self.schemas.as_ref().map_or(&NONE, |(_, it)| it))
    }

    async fn read_schemas(
        &mut self,
        experiment: &Experiment,
        types: Vec<String>,
    ) -> Result<Schemas> {
        let scenario = Scenario {
            toolchain: experiment.toolchain.clone(),
            steps: vec![Step::Schema(types)],
            ..experiment.scenario()
        };
        let step = self.session.run(&scenario).await?.steps.pop();
        Ok(step.map(|it| it.schemas).unwrap_or_default())
    }

    async fn with_existing_objects(&mut self, tried: &Attempt) -> Result<Vec<(Variation, Draft)>> {
        let imports = self.claim.commands.iter().any(|it| it.verb == "import");
        let types = tried.draft.types_of_existing_objects();
        if !self.claim.is_report || (types.is_empty() && !tried.draft.imports() && !imports) {
            return Ok(Vec::new());
        }
        let schemas = self.read_schemas(&tried.experiment, types).await?;
        let before = tried.draft.with_existing_objects(&schemas, imports);
        let beside = tried.draft.with_object_of_the_error(&schemas);
        let before = before.map(|it| (variations::with_setup(tried), it));
        let beside = beside.map(|it| (variations::applied(tried), it));
        Ok(before.into_iter().chain(beside).collect())
    }

    fn leave_out_bystanders(&self, draft: &mut Draft, step: &StepResult) -> bool {
        let signatures = &self.claim.signatures;
        let is_bystander = |resource: &Resource| {
            !signatures
                .iter()
                .any(|signature| signature.covers(Some(resource)))
        };
        let in_the_root = errors(step).filter(|error| {
            !error
                .address
                .as_ref()
                .is_some_and(|address| address.starts_with("module."))
        });
        let failing = in_the_root
            .filter_map(Resource::of)
            .filter(is_bystander)
            .map(|resource| resource.to_string())
            .collect_vec();
        step.panic.is_none()
            && draft.leave_out("it fails here for a reason of its own", |_, _, node| {
                declared_by(node).iter().any(|name| failing.contains(name))
            })
    }
}

/// Whether the failure comes back under other guesses.
pub(super) async fn survives(
    context: &Context,
    attempt: &Attempt,
    signature: &Signature,
) -> Result<bool> {
    let mut revisions = attempt.draft.varied().configurations();
    let ran = attempt.draft.configurations();
    revisions.drain(
        ..ran
            .iter()
            .position(|it| Some(it) == attempt.experiment.revisions.first())
            .unwrap_or(0),
    );
    revisions.truncate(attempt.experiment.revisions.len());
    // A guess that cannot be varied, such as a flag or a redaction, has had no control.
    if revisions == attempt.experiment.revisions {
        return Ok(false);
    }
    let experiment = Experiment {
        revisions,
        ..attempt.experiment.clone()
    };
    let seen = context.runner.probe(&experiment.scenario(), 0).await?;
    Ok(matches!(
        experiment.read(signature, &seen),
        Shown::Fails(..)
    ))
}
