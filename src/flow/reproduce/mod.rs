//! What `triage` and `bisect` share: reproduce a claim, search the releases, and minimise.

mod bisection;
mod claim;
mod experiment;
mod preparation;
mod pursuit;
pub(super) mod requests;
pub(super) mod save;
mod smallest;
mod toolchain;
mod unreproduced;
mod variations;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use itertools::Itertools;
use tokio::time::timeout;

use self::bisection::Quarry;
pub(super) use self::claim::Claim;
use self::pursuit::{Attempt, Ending, Reproduction};
use super::Context;
use crate::environment::adapt;
use crate::release::{ProviderId, Subject, Version};
use crate::report::{Bisection, Missing, Run, Triage, TriageVerdict};
use crate::settings::{Settings, Source};

#[derive(Clone, Copy, Default)]
pub(super) struct Extras<'a> {
    pub(super) minimise: bool,
    pub(super) save: Option<&'a Path>,
}

/// An answer given in place of a result.
enum Refusal {
    /// Why, as a clause.
    CannotRun(String),
    Needs(Missing),
}

impl Refusal {
    fn record(self, triage: &mut Triage) {
        match self {
            Self::CannotRun(why) => {
                triage.verdict = TriageVerdict::CannotRun;
                triage.reason = Some(format!("The reason: {}.", why.trim_end_matches('.')));
            }
            Self::Needs(missing) => {
                triage.verdict = TriageVerdict::NeedsInfo;
                triage.missing.push(missing);
            }
        }
    }
}

/// Fills in the verdict and everything that it rests on.
pub(super) async fn investigate(
    context: &Context,
    mut claim: Claim,
    extras: Extras<'_>,
    triage: &mut Triage,
) -> Result<()> {
    let pursued = timeout(context.time_left(), async {
        if let Some(refusal) = unreproduced::beyond_reach(&claim) {
            return anyhow::Ok(Err(refusal));
        }
        Ok(match preparation::prepare(context, &mut claim).await? {
            Ok(prepared) => Ok((pursuit::pursue(context, &claim, &prepared).await?, prepared)),
            Err(refusal) => Err(refusal),
        })
    });
    let out_of_time = |_| {
        Ok(Err(Refusal::CannotRun(
            "the time for one run (limits.run_time) ran out".to_owned(),
        )))
    };
    match pursued.await.unwrap_or_else(out_of_time)? {
        Err(refusal) => refusal.record(triage),
        Ok((attempt, prepared)) => {
            triage
                .notes
                .extend(prepared.notes_for(&attempt.experiment.toolchain));
            describe_run(&attempt, &context.settings, triage);
            if let Ending::Reproduced(reproduction) = &attempt.ending {
                return follow_up(
                    context,
                    &claim,
                    &prepared.suspects,
                    (&attempt, reproduction),
                    extras,
                    triage,
                )
                .await;
            }
            unreproduced::conclude(&claim, &attempt, triage);
        }
    }
    triage.notes.extend(
        extras
            .save
            .map(|_| "Nothing was saved, since the failure was not reproduced.".to_owned()),
    );
    Ok(())
}

fn describe_run(attempt: &Attempt, settings: &Settings, triage: &mut Triage) {
    let experiment = &attempt.experiment;
    let adapted = (experiment.revisions.iter())
        .flat_map(|revision| adapt(&mut revision.clone(), &experiment.conditions));
    triage.repairs = attempt
        .draft
        .repairs()
        .into_iter()
        .chain(adapted)
        .unique()
        .collect();
    let mut steps = experiment.step_names();
    steps.truncate(attempt.observation.steps.len());
    triage.run = Some(Run {
        engine: experiment.toolchain.engine.to_string(),
        engine_version: experiment.toolchain.engine_version.to_string(),
        providers: as_text(&experiment.toolchain.providers),
        source: settings.source.to_string(),
        steps,
    });
}

async fn follow_up(
    context: &Context,
    claim: &Claim,
    suspects: &[Subject],
    (attempt, reproduction): (&Attempt, &Reproduction),
    extras: Extras<'_>,
    triage: &mut Triage,
) -> Result<()> {
    let Reproduction {
        reported, sighting, ..
    } = reproduction;
    let experiment = &attempt.experiment;
    triage.verdict = if reproduction.is_guess {
        TriageVerdict::Simulated
    } else {
        TriageVerdict::Reproduced
    };
    triage.reported = reported.describe();
    triage.observed = Some(sighting.text.clone());
    triage.crash = sighting.panic.is_some();
    let writers = experiment
        .history
        .iter()
        .map(|(provider, version)| format!("The state was written by {provider} {version}."));
    triage.conditions = writers.chain(reproduction.conditions.clone()).collect();
    triage.missing.clear();
    triage.missing.extend(
        reproduction
            .is_guess
            .then(|| requests::debug_log(experiment.toolchain.engine)),
    );

    let signature = reported.sharpened(sighting);
    let quarry = Quarry {
        experiment,
        signature: &signature,
        sighting,
        observation: &attempt.observation,
    };
    let Some((subject, found)) = bisection::bisect(context, claim, suspects, &quarry).await? else {
        return Ok(());
    };
    triage.reason = whose_doing(attempt, signature.is_silent(), &found);
    let mut smallest = None;
    // A flaky failure would lose parts by chance.
    if extras.minimise && found.flaky.is_none() {
        let minimising = smallest::minimise(context, &quarry, &subject, &found);
        smallest = timeout(context.time_left(), minimising)
            .await
            .unwrap_or(Ok(None))?;
    }
    triage.minimised = smallest.as_ref().map(smallest::listing);
    triage.bisection = Some(found);
    match extras.save {
        Some(folder) => save::write(
            folder,
            smallest.as_ref().unwrap_or(experiment),
            &signature,
            &subject,
        ),
        None => Ok(()),
    }
}

/// What it means that no older release passes.
fn whose_doing(attempt: &Attempt, is_silent: bool, found: &Bisection) -> Option<String> {
    let used_an_api = attempt
        .observation
        .steps
        .iter()
        .any(|step| !step.record.calls.is_empty());
    let oldest = &found.searched.oldest;
    if found.last_good.is_some() || found.stopped.is_some() {
        None
    } else if !attempt.experiment.conditions.replay.is_empty() && *oldest != found.reported {
        Some(format!(
            "This is the API's behaviour, not a provider regression: with the logged response no release tried back to {oldest} passes, and without it the run passes."
        ))
    } else {
        (is_silent && used_an_api && found.fixed_in.is_none()).then(|| {
            "No release passes, so the stand-in for the API may be what causes this here."
                .to_owned()
        })
    }
}

pub(super) fn as_text(releases: &BTreeMap<ProviderId, Version>) -> BTreeMap<String, String> {
    releases
        .iter()
        .map(|(provider, version)| (provider.to_string(), version.to_string()))
        .collect()
}

/// A mirror's address is left out, since it may be private.
pub(super) fn command_line(mut words: Vec<String>, settings: &Settings) -> String {
    match settings.source {
        Source::Registry => {}
        Source::CondaForge => words.extend(["--source".into(), "conda-forge".into()]),
        Source::MirrorDirectory(_) | Source::MirrorUrl(_) => {
            words.extend(["--source".into(), "MIRROR".into()])
        }
    }
    if let Some(engine) = &settings.engine {
        let version = engine
            .version
            .iter()
            .map(|version| format!("@{version}"))
            .join("");
        words.extend(["--engine".into(), format!("{}{version}", engine.kind)]);
    }
    let quoted = words
        .iter()
        .map(|word| shlex::try_quote(word).unwrap_or_default());
    format!("tfsleuth {}", quoted.format(" "))
}
