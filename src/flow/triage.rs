//! From a bug report to a verdict.

use std::path::PathBuf;

use anyhow::Result;
use itertools::Itertools;
use jiff::Timestamp;

use super::reproduce::Extras;
use super::{Context, reproduce};
use crate::failure::diagnosis::diagnose;
use crate::flow::commits::Commits;
use crate::flow::reproduce::Investigation;
use crate::intake;
use crate::model::{BisectSettings, bad_input};
use crate::project::save;
use crate::report::{Triage, TriageVerdict};
use crate::text::Redactor;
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
}

pub(crate) async fn run(context: &Context, request: &Request) -> Result<Triage> {
    let extras = Extras {
        minimise: context.settings.minimise,
        save: request.save.as_deref(),
        commits: request.commits.as_ref(),
        skips_search: false,
    };
    Ok(investigate(context, request, extras).await?.triage)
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
    let reading = intake::read(&request.text);
    let mut triage = Triage {
        reading: (&reading).into(),
        ..Triage::default()
    };
    let claim = Claim {
        filed: request.filed,
        ..Claim::of_report(&reading, request.options.clone())
    };
    if !reading.is_bug_report && !reading.has_too_much_code && !claim.is_spelled_out() {
        triage.verdict = TriageVerdict::NotABugReport;
        return Investigation::unrun(triage, Redactor::default());
    }
    triage.diagnoses = diagnose(&reading).into_iter().map_into().collect();
    triage.reported = claim.signatures.first().and_then(|first| first.describe());
    triage.crash = reading.errors.iter().any(|error| error.panic.is_some());
    let missing = missing_info::for_report(&reading, &claim);
    triage.missing = missing.iter().cloned().map_into().collect();
    if reading.secrets_removed > 0 {
        triage.notes.push(
            "The report seems to hold secrets. They were neither used nor repeated here; replace them, since they have been published."
                .to_owned(),
        );
    }
    let redactor = secrets::redactor(&claim.revisions);
    if reading.has_too_much_code {
        triage.verdict = TriageVerdict::CannotRun;
        triage.reason = Some("The report holds more than 1 MiB of configuration, which is not read. `tfsleuth bisect` runs it from a folder.".to_owned());
        return Investigation::unrun(triage, redactor);
    }
    if request.no_run {
        return Investigation::unrun(triage, redactor);
    }
    let has_good_release = !claim.known_good.is_empty() || claim.engine_known_good.is_some();
    if claim.revisions.is_empty() || (claim.signatures.is_empty() && !has_good_release) {
        triage.verdict = TriageVerdict::NeedsInfo;
        return Investigation::unrun(triage, redactor);
    }
    let mut found = reproduce::investigate(context, claim, missing, extras, triage).await?;
    if found.triage.run.is_some() {
        let words = ["triage", &request.origin].map(String::from);
        found.triage.repeat = Some(reproduce::command_line(words.into(), &context.settings));
    }
    Ok(found)
}
