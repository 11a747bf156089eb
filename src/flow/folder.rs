//! The search over a folder.

use std::path::Path;

use anyhow::Result;
use itertools::Itertools;

use super::reproduce::Extras;
use super::{Context, reproduce, without_secrets};
use crate::flow::commits::Commits;
use crate::flow::reproduce::Investigation;
use crate::flow::terragrunt;
use crate::model::BisectSettings;
use crate::model::Fetched;
use crate::model::bad_input;
use crate::report::{ReadingSummary, Triage};
use crate::system::secrets::declare;
use crate::verdict::reproduction::claim::Claim;
use crate::verdict::secrets;
use crate::{hcl, project};

/// Takes its options from `context.settings.bisect`, whose paths are relative to the working directory.
pub(crate) async fn run(
    context: &Context,
    directory: &Path,
    commits: Option<&Commits>,
) -> Result<Triage> {
    let extras = Extras {
        commits,
        ..Extras::default()
    };
    without_secrets(investigate(context, directory, extras).await?.triage)
}

pub(super) async fn investigate(
    context: &Context,
    directory: &Path,
    extras: Extras<'_>,
) -> Result<Investigation> {
    let options = &context.settings.bisect;
    let folders = std::iter::once(directory).chain(options.then.iter().map(AsRef::as_ref));
    let mut revisions = Vec::new();
    for folder in folders {
        let revision = project::load(folder, &context.settings.limits)?;
        revisions.push(
            terragrunt::render(context, Fetched::Ready(revision))
                .await?
                .or_reason()
                .result()
                .map_err(bad_input)?,
        );
    }

    let types = revisions
        .iter()
        .flat_map(|revision| hcl::requirements(revision).types.into_keys());
    let mut triage = Triage {
        reading: ReadingSummary {
            has_config: true,
            resource_types: types.sorted().dedup().collect(),
            ..ReadingSummary::default()
        },
        ..Triage::default()
    };
    let claim = Claim::of_folder(revisions, options.clone());
    declare(secrets::redactor(&claim.revisions));
    triage.reported = claim.signatures.first().and_then(|first| first.describe());
    let mut found = reproduce::investigate(context, claim, Vec::new(), extras, triage).await?;
    if found.triage.run.is_some() {
        found.triage.repeat = Some(reproduce::command_line(
            words(directory, options),
            &context.settings,
        ));
    }
    Ok(found)
}

/// Variables are left out: their values may be secret.
fn words(directory: &Path, options: &BisectSettings) -> Vec<String> {
    let mut words = vec!["bisect".to_owned(), directory.display().to_string()];
    words.extend(options.core.then(|| "--core".to_owned()));
    words.extend(
        options
            .expect_ignored
            .then(|| "--expect-ignored".to_owned()),
    );
    let mut flag = |name: &str, values: &mut dyn Iterator<Item = String>| {
        words.extend(values.flat_map(|value| [format!("--{name}"), value]));
    };
    flag(
        "provider",
        &mut options.provider.iter().map(ToString::to_string),
    );
    flag("good", &mut options.good.iter().map(ToString::to_string));
    flag("bad", &mut options.bad.iter().map(ToString::to_string));
    flag("expect", &mut options.expect.iter().cloned());
    flag("expect-change", &mut options.expect_change.iter().cloned());
    flag(
        "expect-replace",
        &mut options.expect_replace.iter().cloned(),
    );
    flag("expect-output", &mut options.expect_output.iter().cloned());
    flag(
        "then",
        &mut options
            .then
            .iter()
            .map(|folder| folder.display().to_string()),
    );
    flag(
        "state-from",
        &mut options.state_from.iter().map(ToString::to_string),
    );
    flag("step", &mut options.steps.iter().map(ToString::to_string));
    flag(
        "until",
        &mut options.until.iter().map(|step| step.command().to_owned()),
    );
    words
}
