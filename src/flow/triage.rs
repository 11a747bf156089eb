//! From a bug report to a verdict.

use std::path::PathBuf;

use anyhow::Result;
use itertools::Itertools;
use jiff::Timestamp;

use super::reproduce::Extras;
use super::{Context, reproduce, without_secrets};
use crate::failure::diagnosis::diagnose;
use crate::flow::commits::Commits;
use crate::flow::leads::ProviderRepository;
use crate::flow::reproduce::Investigation;
use crate::intake;
use crate::model::{BisectSettings, Reading, bad_input};
use crate::project::save;
use crate::report::{Triage, TriageVerdict};
use crate::system::secrets::declare;
use crate::text::StandIns;
use crate::text::redact::find_secrets;
use crate::verdict::reproduction::claim::Claim;
use crate::verdict::reproduction::missing_info;
use crate::verdict::secrets;

#[derive(Debug, Default)]
pub(crate) struct Request {
    pub(crate) text: String,
    /// Known for an issue.
    pub(crate) filed: Option<Timestamp>,
    /// The file name or URL, for the command that repeats the run.
    pub(crate) origin: String,
    pub(crate) no_run: bool,
    pub(crate) save: Option<PathBuf>,
    /// Options from a `/tfsleuth bisect` comment, which beat what the report says.
    pub(crate) options: BisectSettings,
    pub(crate) commits: Option<Commits>,
    pub(crate) provider_repository: Option<ProviderRepository>,
}

pub(crate) async fn run(context: &Context, request: &Request) -> Result<Triage> {
    let extras = Extras {
        minimise: context.settings.minimise,
        commits: request.commits.as_ref(),
        ..Extras::default()
    };
    without_secrets(investigate(context, request, extras).await?.triage)
}

pub(super) async fn investigate(
    context: &Context,
    request: &Request,
    extras: Extras<'_>,
) -> Result<Investigation> {
    if request.text.trim().is_empty() {
        return Err(bad_input("the report is empty"));
    }
    if let Some(folder) = &request.save {
        save::refuse_if_in_use(folder)?;
    }
    let text = intake::normalise(&request.text);
    let mut reading = intake::read_normalised(&text);
    let stand_ins = &declare_secrets(&text, &claim_of(&reading, request));
    let mut notes = Vec::new();
    if !find_secrets(&text).is_empty() {
        notes.push("The report seems to hold secrets. They are not repeated here; replace them, since they have been published.");
    }
    if !stand_ins.is_empty() && !request.no_run {
        let swapped = intake::read_normalised(&stand_ins.swap(&text));
        if swapped.revisions == reading.revisions
            || ends_alike(context, request, [&swapped, &reading], extras).await?
        {
            reading = swapped;
        } else if request.save.is_some() {
            notes.push("The result depends on the very value of a secret. What is saved has a made-up one, so it may not fail in the same way.");
        }
    }
    let save = (request.save.as_deref()).map(|folder| save::Target { folder, stand_ins });
    let mut found = examine(context, request, &reading, Extras { save, ..extras }).await?;
    let notes = notes.into_iter().map(str::to_owned);
    found.triage.notes.splice(..0, notes);
    let triage = &mut found.triage;
    if let Some(repository) = request
        .provider_repository
        .as_ref()
        .filter(|_| triage.verdict != TriageVerdict::NotABugReport)
    {
        let seen = triage
            .observed
            .as_deref()
            .filter(|_| triage.verdict == TriageVerdict::Reproduced);
        match repository.leads(&reading, seen) {
            Ok(leads) => triage.leads = leads,
            Err(error) => triage.notes.push(format!(
                "The provider's repository could not be read: {error:#}"
            )),
        }
    }
    Ok(found)
}

fn claim_of(reading: &Reading, request: &Request) -> Claim {
    Claim {
        filed: request.filed,
        ..Claim::of_report(reading, request.options.clone())
    }
}

fn declare_secrets(text: &str, claim: &Claim) -> StandIns {
    let mut declared = secrets::redactor(&claim.revisions);
    let stand_ins = StandIns::new(text, declared.secrets());
    stand_ins.unfit_to_show().for_each(|it| declared.add(it));
    declare(declared);
    stand_ins
}

/// The report as written is the control for its stand-ins, so that a name never decides a verdict.
/// The runs are remembered, and the one that is kept does not pay for them again.
async fn ends_alike(
    context: &Context,
    request: &Request,
    [swapped, written]: [&Reading; 2],
    extras: Extras<'_>,
) -> Result<bool> {
    let verdict_only = |skips_search| Extras {
        skips_search,
        ..Extras::default()
    };
    let tried = examine(context, request, swapped, verdict_only(extras.skips_search)).await?;
    if tried.triage.bisection.is_some_and(|it| it.has_gaps()) {
        return Ok(false);
    }
    let control = examine(context, request, written, verdict_only(true)).await?;
    Ok(control.triage.verdict == tried.triage.verdict)
}

async fn examine(
    context: &Context,
    request: &Request,
    reading: &Reading,
    extras: Extras<'_>,
) -> Result<Investigation> {
    let mut triage = Triage {
        reading: reading.into(),
        ..Triage::default()
    };
    let mut claim = claim_of(reading, request);
    if !reading.is_bug_report && !reading.has_too_much_code && !claim.is_spelled_out() {
        triage.verdict = TriageVerdict::NotABugReport;
        return Ok(Investigation::unrun(triage));
    }
    triage.diagnoses = diagnose(reading).into_iter().map_into().collect();
    triage.reported = claim.signatures.first().and_then(|first| first.describe());
    triage.crash = reading.errors.iter().any(|error| error.panic.is_some());
    let missing = missing_info::for_report(reading, &claim);
    triage.missing = missing.iter().cloned().map_into().collect();
    if reading.has_too_much_code {
        triage.verdict = TriageVerdict::CannotRun;
        triage.reason = Some("The report holds more than 1 MiB of configuration, which is not read. `tfsleuth bisect` runs it from a folder.".to_owned());
        return Ok(Investigation::unrun(triage));
    }
    if request.no_run {
        return Ok(Investigation::unrun(triage));
    }
    if claim.revisions.is_empty() {
        triage.verdict = TriageVerdict::NeedsInfo;
        return Ok(Investigation::unrun(triage));
    }
    // Reading it for leads says why, if it cannot be read.
    if let Some(Ok(documented)) =
        (request.provider_repository.as_ref()).map(|it| it.examples(&claim))
    {
        claim.documented = documented.into();
    }
    let mut found = reproduce::investigate(context, claim, missing, extras, triage).await?;
    if found.triage.run.is_some() {
        let words = ["triage", &request.origin].map(String::from);
        found.triage.repeat = Some(reproduce::command_line(words.into(), &context.settings));
    }
    Ok(found)
}
