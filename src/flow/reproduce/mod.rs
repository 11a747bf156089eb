//! What `triage` and `bisect` share: reproduce a claim, search the releases, and minimise.

mod attempts;
mod bisection;
mod difference;
mod minimise;
mod preparation;

use std::future::pending;
use std::pin::pin;

use anyhow::Result;
use futures_util::FutureExt as _;
use futures_util::future::maybe_done;
use itertools::Itertools;
use tokio::sync::SetOnce;

use super::Context;
use crate::failure::signature::Signature;
use crate::flow::commits::{self, Commits};
use crate::model::CommitSearch;
use crate::model::{Fetched, errors, ready};
use crate::project::save;
use crate::report;
use crate::report::Triage;
use crate::settings::{Settings, Source};
use crate::system::secrets::known;
use crate::system::stop;
use crate::verdict::reproduction::answer::{Conclusion, Refusal};
use crate::verdict::reproduction::attempt::Ending;
use crate::verdict::reproduction::claim::Claim;
use crate::verdict::reproduction::conclusion::{beyond_reach, conclude, out_of_sight, whose_doing};
use crate::verdict::reproduction::control::{self, Control};
use crate::verdict::reproduction::experiment::Experiment;
use crate::verdict::reproduction::missing_info::Missing;
use crate::verdict::reproduction::suspects::BisectTarget;
use crate::verdict::secrets;

#[derive(Clone, Copy, Default)]
pub(super) struct Extras<'a> {
    pub(super) minimise: bool,
    pub(super) save: Option<save::Target<'a>>,
    pub(super) commits: Option<&'a Commits>,
    /// The releases are searched only if the failure cannot count without one that passes.
    pub(super) skips_search: bool,
}

/// A failure that has had its control, ready to be looked for on a build.
pub(super) struct Established {
    pub(super) whole: Experiment,
    pub(super) signature: Signature,
    pub(super) is_intermittent: bool,
}

pub(super) struct Investigation {
    pub(super) triage: Triage,
    pub(super) established: Option<Established>,
}

impl Investigation {
    pub(super) fn unrun(triage: Triage) -> Self {
        Self {
            triage,
            established: None,
        }
    }
}

/// Completes `triage` with the verdict and all that it rests on. `missing` is what the claim lacks.
pub(super) async fn investigate(
    context: &Context,
    claim: Claim,
    missing: Vec<Missing>,
    extras: Extras<'_>,
    triage: Triage,
) -> Result<Investigation> {
    let mut established = None;
    let triage = examine(context, claim, missing, extras, triage, &mut established).await?;
    Ok(Investigation {
        triage,
        established,
    })
}

async fn examine(
    context: &Context,
    mut claim: Claim,
    mut missing: Vec<Missing>,
    extras: Extras<'_>,
    mut triage: Triage,
    established: &mut Option<Established>,
) -> Result<Triage> {
    let tried = context.in_time(async {
        if let Some(refusal) = beyond_reach(&claim) {
            return Ok(Fetched::Unavailable(refusal));
        }
        let mut prepared = ready!(preparation::prepare(context, &mut claim).await?);
        let mut attempt = attempts::reproduce(context, &claim, &prepared).await?;
        if claim.is_report
            && attempt.could_not_load()
            && let Some(pair) =
                preparation::loadable_pair(context, &claim, &prepared, &attempt.experiment).await?
        {
            prepared.pair(pair);
            attempt = attempts::reproduce(context, &claim, &prepared).await?;
        }
        anyhow::Ok(Fetched::Ready((attempt, prepared)))
    });
    let out_of_time = || {
        Refusal::CannotRun(
            if stop::is_asked() {
                "the run was told to stop"
            } else {
                "the time for one run (limits.run_time) ran out"
            }
            .into(),
        )
    };
    let unsaved = extras
        .save
        .map(|_| "Nothing was saved, since the failure was not reproduced.".to_owned());
    let (attempt, prepared) = match tried
        .await
        .unwrap_or_else(|| Ok(Fetched::Unavailable(out_of_time())))?
    {
        Fetched::Ready(tried) => tried,
        Fetched::Unavailable(refusal) => {
            triage.notes.extend(unsaved);
            return Ok(triage.concluded(refusal.conclude(missing)));
        }
    };
    let experiment = &attempt.experiment;
    triage
        .notes
        .extend(prepared.notes_for(&experiment.toolchain));
    triage = triage.after(&attempt, context.settings.source.to_string());
    for (index, step) in attempt
        .observation
        .steps
        .iter()
        .enumerate()
        .filter(|(_, it)| it.failed)
    {
        attempt.with_provenance(index, Vec::new(), claim.is_report, |provenance, _| {
            errors(step).for_each(|it| secrets::add_derived(&mut known(), it, provenance))
        });
    }
    if let (Ending::Reproduced(found), []) = (&attempt.ending, &*claim.signatures) {
        claim.signatures.push(found.reported.clone());
        missing.retain(|it| !it.is_the_symptom());
    }
    if claim.signatures.is_empty() {
        let triage = difference::search(context, &claim, &prepared, &attempt, triage).await?;
        let limit = out_of_sight(&claim, &prepared, &attempt, missing);
        return Ok(match limit.filter(|_| triage.bisection.is_none()) {
            Some(limit) => triage.concluded(limit),
            None => triage,
        });
    }
    let mut conclusion = conclude(&claim, &prepared, &attempt, missing.clone());
    let Ending::Reproduced(found) = &attempt.ending else {
        triage.notes.extend(unsaved);
        return Ok(triage.concluded(conclusion));
    };

    if control::is_only_an_opening(&claim, &attempt, found) {
        triage.notes.extend(unsaved);
        return Ok(triage.concluded(control::with_too_little_pasted(found, missing)));
    }
    let signature = found.reported.sharpened(&found.sighting);
    let reproduced = BisectTarget {
        experiment,
        signature: &signature,
        sighting: &found.sighting,
        observation: &attempt.observation,
    };
    let control = control::needed(&claim, &prepared, &attempt, found);
    let searched = SetOnce::new();
    let mut minimising = pin!(maybe_done(minimise::smallest(
        context,
        &reproduced,
        &searched
    )));
    let search = match control {
        Control::Impossible(_) => None,
        Control::None if extras.skips_search => None,
        _ => {
            let searching =
                bisection::search_suspects(context, &claim, &prepared.suspects, &reproduced);
            let beside = minimising.as_mut().then(|()| pending());
            tokio::select! {
                search = searching => search?,
                never = beside, if extras.minimise => never,
            }
        }
    };
    let doubt = match control {
        Control::None => None,
        _ if search
            .as_ref()
            .is_some_and(|it| it.cause.is_some() || it.fix.is_some()) =>
        {
            None
        }
        Control::OtherGuesses(cause) => {
            (!attempts::survives(context, &attempt, &found.reported).await?).then_some(cause)
        }
        Control::PassingRelease(cause) | Control::Impossible(cause) => Some(cause),
    };
    if let Some(cause) = doubt {
        triage.notes.extend(unsaved);
        let observed = conclusion.observed;
        return Ok(triage.concluded(Conclusion {
            observed,
            ..control::unfounded("The reported failure appeared", &cause, missing)
        }));
    }
    if let Some(search) = search {
        conclusion.reason = whose_doing(&attempt, &found.sighting, &search);
        let mut smallest = None;
        // A flaky failure would lose parts by chance.
        if extras.minimise && search.flaky.is_none() {
            searched.set(search.clone()).ok();
            context.in_time(minimising.as_mut()).await;
            smallest = minimising.take_output().unwrap_or(Ok(None))?;
        }
        if let Some(target) = extras.save {
            save::write(
                target,
                smallest.as_ref().unwrap_or(experiment),
                &signature,
                &search.subject,
            )?;
        }
        triage.minimised = smallest.as_ref().map(Experiment::listing);
        let commits = match extras.commits {
            Some(commits) => commits::search(context, commits, &reproduced, &search).await?,
            None => CommitSearch::default(),
        };
        triage.bisection = Some(report::Bisection::from(search).with_commits(commits));
    } else if let Some(target) = extras.save {
        save::write(target, experiment, &signature, &prepared.suspects[0])?;
    }
    *established = Some(Established {
        whole: found.whole.clone(),
        signature: signature.clone(),
        is_intermittent: claim.is_intermittent,
    });
    Ok(triage.concluded(conclusion))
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
    for provider in settings.provider_binaries.keys() {
        words.extend(["--provider-binary".into(), format!("{provider}=BUILD")]);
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
