//! Writes a reproduction as a folder that `tfsleuth bisect` runs again.

use std::num::NonZeroU8;
use std::path::{Path, PathBuf};

use anyhow::Result;
use itertools::Itertools;

use crate::failure::signature::{Signature, Symptom};
use crate::model::EngineCommand;
use crate::model::{Action, BisectSettings, Fault, Step, Subject, bad_input, name_of};
use crate::settings::FILE_NAME;
use crate::text::StandIns;
use crate::verdict::reproduction::experiment::Experiment;

pub(crate) fn refuse_if_in_use(folder: &Path) -> Result<()> {
    let is_free = !folder.exists()
        || folder
            .read_dir()
            .is_ok_and(|mut entries| entries.next().is_none());
    if is_free {
        Ok(())
    } else {
        Err(bad_input(format!(
            "--save needs a new or empty folder, and {} is neither",
            folder.display()
        )))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Target<'a> {
    pub(crate) folder: &'a Path,
    /// No secret is written, even if the run had it.
    pub(crate) stand_ins: &'a StandIns,
}

pub(crate) fn write(
    Target { folder, stand_ins }: Target,
    experiment: &Experiment,
    signature: &Signature,
    subject: &Subject,
) -> Result<()> {
    let mut options = options(experiment, signature, subject);
    for (index, revision) in experiment.revisions.iter().enumerate() {
        let mut place = folder.to_owned();
        if index > 0 {
            options
                .then
                .push(PathBuf::from(format!("step-{}", index + 1)));
            place.extend(options.then.last());
        }
        // The reporter's files must not become settings, or git's, on the maintainer's machine.
        let is_harmless = |path: &str| {
            !name_of(path).eq_ignore_ascii_case(FILE_NAME)
                && !path
                    .split('/')
                    .any(|part| part.eq_ignore_ascii_case(".git"))
        };
        for (path, content) in revision.files.iter().filter(|(path, _)| is_harmless(path)) {
            let path = place.join(path);
            path.parent().map(fs_err::create_dir_all).transpose()?;
            fs_err::write(path, stand_ins.swap(&String::from_utf8_lossy(content)))?;
        }
    }
    let mut table = toml::Table::try_from(&options)?;
    table.retain(|_, value| match value {
        toml::Value::Boolean(is_set) => *is_set,
        toml::Value::Array(items) => !items.is_empty(),
        toml::Value::Table(entries) => !entries.is_empty(),
        _ => true,
    });
    let toolchain = &experiment.toolchain;
    let bisect = toml::Table::from_iter([("bisect".to_owned(), table.into())]);
    let settings = format!(
        "version = 1\nengine = \"{}@{}\"\n\n{bisect}",
        toolchain.engine, toolchain.engine_version
    );
    Ok(fs_err::write(
        folder.join(FILE_NAME),
        stand_ins.swap(&settings),
    )?)
}

fn options(experiment: &Experiment, signature: &Signature, subject: &Subject) -> BisectSettings {
    let mut options = BisectSettings {
        releases: experiment
            .toolchain
            .providers
            .clone()
            .into_iter()
            .filter(|(_, it)| !it.is_build())
            .collect(),
        state_from: experiment
            .history
            .iter()
            .map(|(_, version)| version.clone())
            .collect(),
        variables: experiment
            .revisions
            .last()
            .map(|last| last.variables.clone())
            .unwrap_or_default(),
        replay: experiment.conditions.replay.clone(),
        until: experiment.last_steps.iter().filter_map(Step::kind).max(),
        ..BisectSettings::default()
    };
    (options.first_is_setup, options.simulate) = (
        experiment.has_setup,
        experiment.conditions.simulation.is_some(),
    );
    let goes_on_after_destroy = experiment
        .last_steps
        .iter()
        .rev()
        .skip(1)
        .contains(&Step::Destroy);
    if goes_on_after_destroy
        || experiment
            .last_steps
            .iter()
            .any(|it| matches!(it, Step::Command(_)))
    {
        (options.until, options.steps) = (
            None,
            experiment
                .last_steps
                .iter()
                .filter_map(EngineCommand::of_step)
                .collect(),
        );
    }
    match (experiment.history.first(), subject) {
        (Some((provider, _)), _) | (None, Subject::Provider(provider)) => {
            options.provider = Some(provider.clone())
        }
        (None, Subject::Engine(_)) => options.core = true,
    }
    match experiment.conditions.fault {
        Some(Fault::StaleRead(read)) => options.stale_read = NonZeroU8::new(read),
        Some(Fault::NoServer) => options.no_server = true,
        None => {}
    }
    match &signature.symptom {
        Symptom::Change(change) => {
            let address = signature
                .resources
                .first()
                .map_or(change.address.clone(), ToString::to_string);
            if change.action == Action::Replace {
                (options.expect_replace, options.expect_attributes) =
                    (Some(address), change.forcing.clone());
            } else {
                (options.expect_change, options.expect_attributes) =
                    (Some(address), change.attributes.clone());
            }
        }
        Symptom::Output(output) => {
            options.expect_output = Some(format!("{}={}", output.name, output.actual))
        }
        Symptom::Ignored => options.expect_ignored = true,
        Symptom::Panic(panic) => options.expect = Some(format!("panic: {}", panic.message)),
        _ => {
            options.expect = signature
                .describe()
                .map(|text| text.split_whitespace().join(" "))
        }
    }
    options
}

/// The reproductions that a folder holds: itself, if it is one, or else those at any depth below it.
pub(crate) fn find(folder: &Path) -> Result<Vec<PathBuf>> {
    let is_code = |path: &Path| {
        [".tf", ".tofu", ".tf.json", ".tofu.json", "/terragrunt.hcl"]
            .iter()
            .any(|end| path.to_string_lossy().ends_with(end))
    };
    let (mut found, mut entries) = (
        Vec::new(),
        walkdir::WalkDir::new(folder)
            .sort_by_file_name()
            .into_iter()
            .filter_entry(|it| {
                it.depth() == 0
                    || it.file_type().is_dir() && !it.file_name().to_string_lossy().starts_with('.')
            }),
    );
    while let Some(entry) = entries.next() {
        let path = entry
            .map_err(|error| bad_input(error.to_string()))?
            .into_path();
        if fs_err::read_dir(&path)?
            .flatten()
            .any(|it| is_code(&it.path()))
        {
            found.push(path);
            entries.skip_current_dir();
        }
    }
    if found.is_empty() {
        return Err(bad_input(format!(
            "there is no configuration in or below {}",
            folder.display()
        )));
    }
    Ok(found)
}
