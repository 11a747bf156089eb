//! Whether a local build fixes a failure.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;

use crate::flow::probe::judge_run;
use crate::flow::reproduce::{Established, Extras};
use crate::flow::{Context, folder, triage, without_secrets};
use crate::model::{Judgement, Outcome, ProviderId, Subject, Version};
use crate::report::{TriageVerdict, VerifiedCase, VerifyVerdict};
use crate::search::Search;
use crate::settings::{Settings, Trust};
use crate::system::progress::Progress;
use crate::verdict::reproduction::experiment::Experiment;

/// Runs of the release, to learn how often a failure that is said to come and go appears.
const RUNS_OF_AN_INTERMITTENT_FAILURE: usize = 6;
const RELEASE: usize = 0;
const BUILD: usize = 1;

pub(crate) enum Input {
    /// With its options in the settings.
    Folder(PathBuf),
    Report(Box<triage::Request>),
}

/// The builds are those of `settings`. The failure is first shown without them.
pub(crate) async fn run(
    mut settings: Settings,
    trust: Trust,
    progress: Progress,
    name: String,
    input: &Input,
) -> Result<VerifiedCase> {
    let binaries = std::mem::take(&mut settings.provider_binaries);
    settings
        .allow
        .providers
        .extend(binaries.keys().map(ToString::to_string));
    let context = &Context::new(settings, trust, progress)?;
    let extras = Extras {
        skips_search: true,
        ..Extras::default()
    };
    let found = match input {
        Input::Folder(directory) => folder::investigate(context, directory, extras).await?,
        Input::Report(request) => triage::investigate(context, request, extras).await?,
    };
    let mut case = VerifiedCase {
        name,
        reproduction: found.triage,
        ..VerifiedCase::default()
    };
    match &found.established {
        Some(failure) => try_builds(context, failure, &binaries, &mut case).await?,
        None => case.reason = Some(why_not_established(case.reproduction.verdict).to_owned()),
    }
    without_secrets(case)
}

fn why_not_established(verdict: TriageVerdict) -> &'static str {
    match verdict {
        TriageVerdict::NotABugReport => "It does not read as a bug report.",
        _ => {
            "The failure was not reproduced on the reported release, so a build that passes would show nothing."
        }
    }
}

async fn try_builds(
    context: &Context,
    failure: &Established,
    binaries: &BTreeMap<ProviderId, PathBuf>,
    case: &mut VerifiedCase,
) -> Result<()> {
    let (mut built, mut builds) = (failure.whole.clone(), Vec::new());
    for (used, release) in &failure.whole.toolchain.providers {
        // A fork's build is named after the fork.
        if let Some(path) = binaries.get(used).or_else(|| {
            binaries
                .iter()
                .find(|(it, _)| it.name == used.name)
                .map(|(_, path)| path)
        }) {
            builds.push(context.releases.add_binary(used, path).await?);
            built = built.on(&Subject::Provider(used.clone()), &Version::of_build(None));
            case.releases.insert(used.to_string(), release.to_string());
        }
    }
    if builds.is_empty() {
        case.reason = Some("The reproduction does not use the provider that was built.".to_owned());
        return Ok(());
    }
    let Some(runs) = context.in_time(repeat(context, failure, &built)).await else {
        case.reason = Some("The time for one run (limits.run_time) ran out.".to_owned());
        return Ok(());
    };
    let (search, runs) = runs?;
    (case.runs, case.flaky) = (runs.len(), search.flaky().map(Into::into));
    let Judgement { outcome, note } = overall(&search, runs);
    case.observed = note;
    let (verdict, reason) = match outcome {
        Outcome::Passes => (VerifyVerdict::Fixed, None),
        Outcome::Fails => (VerifyVerdict::StillFails, None),
        Outcome::Differs => (
            VerifyVerdict::StillFails,
            Some("With the build it fails in another way."),
        ),
        Outcome::Skipped => (
            VerifyVerdict::Inconclusive,
            Some("The build could not be tested."),
        ),
    };
    (case.verdict, case.reason) = (verdict, reason.map(str::to_owned));
    Ok(())
}

/// How another release fares, over as many runs as a build gets.
pub(super) async fn outcome(
    context: &Context,
    failure: &Established,
    other: &Experiment,
) -> Result<Judgement> {
    let (search, runs) = repeat(context, failure, other).await?;
    Ok(overall(&search, runs))
}

fn overall(search: &Search, runs: Vec<Judgement>) -> Judgement {
    let outcome = search.outcome(BUILD).unwrap_or(Outcome::Skipped);
    let mut alike = runs.into_iter().filter(|it| it.outcome == outcome);
    let note = alike.find_map(|it| it.note);
    Judgement { outcome, note }
}

/// Runs the build as often as a search would before it calls a release good.
async fn repeat(
    context: &Context,
    failure: &Established,
    built: &Experiment,
) -> Result<(Search, Vec<Judgement>)> {
    let judge = async |experiment, attempt| {
        anyhow::Ok(
            judge_run(context, experiment, &failure.signature, false, attempt)
                .await?
                .0,
        )
    };
    let (mut search, mut runs) = (Search::new(2, RELEASE), Vec::new());
    for attempt in 1..if failure.is_intermittent {
        RUNS_OF_AN_INTERMITTENT_FAILURE
    } else {
        2
    } {
        search.record(RELEASE, judge(&failure.whole, attempt).await?.outcome);
    }
    while runs.len() < 2 || search.wanted().iter().any(|it| it.release == BUILD) {
        let judgement = judge(built, runs.len()).await?;
        search.record(BUILD, judgement.outcome);
        runs.push(judgement);
    }
    Ok((search, runs))
}
