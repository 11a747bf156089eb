//! Whether a bug that was saved and fixed is back.

use std::path::Path;

use anyhow::Result;

use super::Request;
use super::trial::Trial;
use crate::flow::reproduce::Extras;
use crate::flow::{Context, folder, verify};
use crate::model::{Outcome, Subject, shown};
use crate::project::corpus::seen_from;
use crate::report::{CanaryVerdict, ReleaseCheck, ReleaseFinding, ReleaseFindingKind, Remark};
use crate::settings::SettingsFile;

pub(super) async fn rerun(
    trial: &Trial<'_>,
    request: &Request,
    folder: &Path,
) -> Result<ReleaseCheck> {
    let name = shown(&seen_from(&request.directory, folder));
    let settings = SettingsFile::reproduction(folder, trial.context.settings.clone())?;
    let context = &Context::new(settings, request.trust, trial.context.progress.clone())?;
    let _build = request.offer_build(context).await?;
    let extras = Extras {
        skips_search: true,
        ..Extras::default()
    };
    let mut part = ReleaseCheck::default();
    let Some(failure) = folder::investigate(context, folder, extras)
        .await?
        .established
    else {
        let why = "Its failure does not appear on its own release, so a pass would show nothing.";
        part.not_judged.push(Remark::new(&name, why));
        return Ok(part);
    };
    if !failure
        .whole
        .toolchain
        .providers
        .contains_key(trial.provider)
    {
        return Ok(part);
    }
    let subject = Subject::Provider(trial.provider.clone());
    let on = async |release| {
        verify::outcome(context, &failure, &failure.whole.on(&subject, release)).await
    };
    let old = on(trial.old).await?;
    if old.outcome != Outcome::Passes {
        let why = format!("The reproduction {}.", old.outcome.in_words());
        part.failed_already.push(Remark::new(&name, &why));
        return Ok(part);
    }
    let new = on(trial.new).await?;
    let (kind, summary) = match new.outcome {
        Outcome::Skipped => {
            let why = new
                .note
                .unwrap_or_else(|| "The reproduction cannot be tested.".to_owned());
            part.not_judged.push(Remark::new(&name, &why));
            return Ok(part);
        }
        Outcome::Passes => (None, None),
        Outcome::Fails => (
            Some(ReleaseFindingKind::BugIsBack),
            failure.signature.describe(),
        ),
        Outcome::Differs => (Some(ReleaseFindingKind::Invalid), new.note),
    };
    part.coverage.reproductions = 1;
    part.findings.extend(kind.map(|kind| ReleaseFinding {
        summary,
        occurrences: 1,
        examples: vec![name.clone()],
        ..ReleaseFinding::new(kind, CanaryVerdict::Breaks, &name)
    }));
    Ok(part)
}
