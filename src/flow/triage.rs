//! From a bug report to a verdict.

use std::path::PathBuf;

use anyhow::Result;

use super::Context;
use super::reproduce::{self, Claim, Extras, requests, save};
use crate::bad_input::bad_input;
use crate::failure::diagnosis::diagnose;
use crate::intake::{self, Reading};
use crate::report::{ErrorSummary, ReadingSummary, Triage, TriageVerdict};
use crate::settings::BisectSettings;

#[derive(Debug, Default)]
pub(crate) struct Request {
    pub(crate) text: String,
    /// The file name or URL, for the command that repeats the run.
    pub(crate) origin: String,
    pub(crate) no_run: bool,
    pub(crate) save: Option<PathBuf>,
    /// Options from a `/tfsleuth bisect` comment, which beat what the report says.
    pub(crate) options: BisectSettings,
}

pub(crate) async fn run(context: &Context, request: &Request) -> Result<Triage> {
    if request.text.trim().is_empty() {
        return Err(bad_input("the report is empty"));
    }
    if let Some(folder) = &request.save {
        save::refuse_if_in_use(folder)?;
    }
    let reading = intake::read(&request.text);
    let mut triage = Triage {
        reading: summary(&reading),
        ..Triage::default()
    };
    let claim = Claim::of_report(&reading, request.options.clone());
    if !reading.is_bug_report && !claim.is_spelled_out() {
        triage.verdict = TriageVerdict::NotABugReport;
        return Ok(triage);
    }
    triage.diagnoses = diagnose(&reading);
    triage.reported = claim.signatures.first().and_then(|first| first.describe());
    triage.crash = reading.errors.iter().any(|error| error.panic.is_some());
    triage.missing = requests::for_report(&reading, &claim);
    if reading.secrets_removed > 0 {
        triage.notes.push(
            "The report seems to hold secrets. They were neither used nor repeated here; replace them, since they have been published."
                .to_owned(),
        );
    }
    if request.no_run {
        return Ok(triage);
    }
    if claim.revisions.is_empty() || claim.signatures.is_empty() {
        triage.verdict = TriageVerdict::NeedsInfo;
        return Ok(triage);
    }
    let extras = Extras {
        minimise: context.settings.minimise,
        save: request.save.as_deref(),
    };
    reproduce::investigate(context, claim, extras, &mut triage).await?;
    if triage.run.is_some() {
        let words = ["triage", &request.origin].map(String::from);
        triage.repeat = Some(reproduce::command_line(words.into(), &context.settings));
    }
    Ok(triage)
}

fn summary(reading: &Reading) -> ReadingSummary {
    let errors = reading.errors.iter().map(|error| ErrorSummary {
        summary: error.diagnostic.summary.clone(),
        detail: error.diagnostic.detail.clone(),
        count: error.count,
    });
    ReadingSummary {
        is_bug_report: reading.is_bug_report,
        engine: reading.engine.map(|engine| engine.to_string()),
        engine_version: reading.engine_version.as_ref().map(ToString::to_string),
        providers: reproduce::as_text(&reading.providers),
        known_good: reproduce::as_text(&reading.known_good),
        has_config: reading.has_config,
        resource_types: reading.resource_types.iter().cloned().collect(),
        errors: errors.collect(),
    }
}
