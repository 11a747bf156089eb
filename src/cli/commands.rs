//! From parsed arguments to a flow, and from its report to an exit status.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use clap::CommandFactory;

use super::arguments::CommitFlags;
use super::arguments::{Arguments, Command, Format, ReleaseCheckFlags, SnapshotFlags};
use super::{Status, cache, doctor, output};
use crate::flow::commits::Commits;
use crate::flow::leads::ProviderRepository;
use crate::flow::release_check::{self, Candidate};
use crate::flow::snapshot::Snapshots;
use crate::flow::verify::Input;
use crate::flow::{self, Context};
use crate::github;
use crate::model::{BisectSettings, Version, bad_input};
use crate::project::save;
use crate::report::Report;
use crate::report::document::{Block, Document, Priority, code, say};
use crate::report::{ReleaseCheck, Verification, VerifyVerdict};
use crate::settings::{BisectFlags, Options, Settings, SettingsFile, Trust, variable};
use crate::system::input;
use crate::system::progress::Progress;
use crate::system::stop;

/// What every command is given besides its own arguments.
struct Common {
    options: Options,
    progress: Progress,
}

pub(super) async fn run(arguments: Arguments, progress: Progress) -> Result<Status> {
    let Arguments {
        command,
        format,
        options,
    } = arguments;
    if matches!(command, Command::Action) && (format.is_some() || options != Options::default()) {
        return Err(bad_input(
            "`action` takes no flags: set INPUT_* or TFSLEUTH_* variables",
        ));
    }
    let format = format
        .or(variable("TFSLEUTH_", "FORMAT")?)
        .unwrap_or_default();
    if format == Format::Sarif && !matches!(command, Command::Check { .. }) {
        return Err(bad_input(output::SARIF_IS_FOR_CHECK));
    }
    let (common, mut guide) = (Common { options, progress }, None);
    let report = match command {
        Command::Triage {
            report,
            no_run,
            save,
            provider_repo,
            commits,
        } => {
            let repository = provider_repo
                .as_deref()
                .map(ProviderRepository::open)
                .transpose()?;
            common
                .triage(&report, no_run, save, commits.open()?, repository)
                .await?
        }
        Command::Bisect {
            directory,
            flags,
            commits,
        } => common.bisect(&directory, *flags, commits.open()?).await?,
        Command::Verify { input, flags } => common.verify(&input, *flags).await?,
        Command::Check {
            directory,
            base,
            shard,
            snapshots,
            plans,
        } => {
            let context = common.trusted(&directory)?;
            let request = flow::check::Request {
                directory,
                base,
                shard,
                plans,
                snapshots: Snapshots::on(snapshots),
                ..Default::default()
            };
            stop::answer_first();
            Report::Check(flow::check::run(&context, &request).await?)
        }
        Command::Snapshot(flags) => return common.snapshot(flags, format).await,
        Command::Canary {
            directory,
            shard,
            snapshots,
        } => {
            let context = common.trusted(&directory)?;
            let request = flow::canary::Request {
                directory,
                shard,
                snapshots: Snapshots::on(snapshots),
                ..Default::default()
            };
            Report::Canary(flow::canary::run(&context, &request).await?)
        }
        Command::ReleaseCheck(flags) => {
            let is_a_guide = flags.upgrade_guide;
            if is_a_guide && format == Format::Json {
                return Err(bad_input("--upgrade-guide is printed as text or markdown"));
            }
            let check = common.release_check(flags).await?;
            guide = is_a_guide.then(|| check.upgrade_guide());
            Report::ReleaseCheck(check)
        }
        Command::Publish { reports } => {
            let failed = github::publish(&reports, &common.settings(None)?).await?;
            return Ok(Status::failed_if(failed));
        }
        Command::Action => return Ok(Status::failed_if(github::action(common.progress).await?)),
        Command::Doctor { services } => {
            return doctor::run(&common.trusted(Path::new("."))?, services, format).await;
        }
        Command::Cache { action } => {
            cache::run(
                &common.trusted(Path::new("."))?,
                action.unwrap_or_default(),
                format,
            )?;
            return Ok(Status::Done);
        }
        Command::Completions { shell } => return completions(shell),
    };
    match guide {
        Some(guide) => output::print_document(&guide, format)?,
        None => output::print_report(&report, format)?,
    }
    match report.unfinished() {
        Some(reason) => Err(anyhow!(reason).context("the run did not finish")),
        None if matches!(&report, Report::Verify(it) if it.verdict == VerifyVerdict::Inconclusive) => {
            Ok(Status::Inconclusive)
        }
        None => Ok(Status::failed_if(report.failed())),
    }
}

impl Common {
    fn settings(&self, directory: Option<&Path>) -> Result<Settings> {
        if let Some(directory) = directory.filter(|directory| !directory.is_dir()) {
            return Err(bad_input(format!(
                "{} is not a folder",
                directory.display()
            )));
        }
        Settings::resolve(self.options.clone(), SettingsFile::find(directory)?)
    }

    fn trusted(self, directory: &Path) -> Result<Context> {
        Context::new(
            self.settings(Some(directory))?,
            Trust::Trusted,
            self.progress,
        )
    }

    async fn triage(
        self,
        origin: &Path,
        no_run: bool,
        save: Option<PathBuf>,
        commits: Option<Commits>,
        provider_repository: Option<ProviderRepository>,
    ) -> Result<Report> {
        let settings = self.settings(None)?;
        let request = flow::triage::Request {
            no_run,
            save,
            commits,
            provider_repository,
            ..read_report(origin, &settings).await?
        };
        let context = Context::new(settings, Trust::Untrusted, self.progress)?;
        stop::answer_first();
        Ok(Report::Triage(flow::triage::run(&context, &request).await?))
    }

    async fn release_check(self, flags: ReleaseCheckFlags) -> Result<ReleaseCheck> {
        let (settings, provider) = (self.settings(None)?, flags.provider);
        if settings.provider_binaries.contains_key(&provider) {
            return Err(bad_input(
                "give the build as NEW, and not with --provider-binary",
            ));
        }
        let is_a_release =
            flags.new.parse::<Version>().is_ok() || flags.new.eq_ignore_ascii_case("latest");
        if !is_a_release && !Path::new(&flags.new).is_file() {
            let new = &flags.new;
            return Err(bad_input(format!(
                "{new} is neither a version such as 1.2.3 nor a file"
            )));
        }
        let context = Context::new(settings, Trust::Trusted, self.progress)?;
        let request = release_check::Request {
            old: release_check::release(&context, &provider, &flags.old).await?,
            new: match is_a_release {
                true => Candidate::Release(
                    release_check::release(&context, &provider, &flags.new).await?,
                ),
                false => Candidate::Build(flags.new.into()),
            },
            provider,
            directory: ".".into(),
            corpus: flags.corpus,
            documentation: None,
            base: flags.base,
            shard: flags.shard,
            trust: Trust::Trusted,
        };
        stop::answer_first();
        release_check::run(&context, &request).await
    }

    async fn snapshot(self, flags: SnapshotFlags, format: Format) -> Result<Status> {
        let context = self.trusted(&flags.directory)?;
        let limit = context.settings.limits.state_bytes;
        let request = flow::snapshot::Request {
            state: input::read_named(flags.state, limit, flow::snapshot::STATE_LIMIT_OF).await?,
            directory: flags.directory,
            output: flags.output,
            variables: flags.variables,
            var_files: flags.var_files,
            workspace: flags.workspace,
        };
        let made = flow::snapshot::make(&context, request).await?;
        let (made, mut document) = (made.to_string_lossy(), Document::default());
        document.add(
            Priority::Essential,
            [Block::Paragraph(say!["Wrote ", code(&*made), "."])],
        );
        output::print_facts("snapshot", &made, &document, format).map(|()| Status::Done)
    }

    fn settings_of_reproduction(&self, directory: &Path, flags: BisectFlags) -> Result<Settings> {
        let mut settings = self.settings(Some(directory))?;
        // Another folder's table describes another failure.
        if directory.canonicalize().ok().as_ref() != Some(&settings.folder) {
            settings.bisect = BisectSettings::default();
        }
        settings.bisect = settings.bisect.under(flags)?;
        Ok(settings)
    }

    async fn bisect(
        self,
        directory: &Path,
        flags: BisectFlags,
        commits: Option<Commits>,
    ) -> Result<Report> {
        let context = Context::new(
            self.settings_of_reproduction(directory, flags)?,
            Trust::Trusted,
            self.progress,
        )?;
        stop::answer_first();
        Ok(Report::Bisect(
            flow::folder::run(&context, directory, commits.as_ref()).await?,
        ))
    }

    async fn verify(self, origin: &Path, flags: BisectFlags) -> Result<Report> {
        let settings = self.settings(None)?;
        if settings.provider_binaries.is_empty() {
            return Err(bad_input(
                "verify needs a build: give --provider-binary NS/NAME=PATH",
            ));
        }
        let mut inputs = Vec::new();
        if origin.is_dir() {
            for folder in save::find(origin)? {
                inputs.push((
                    self.settings_of_reproduction(&folder, flags.clone())?,
                    Trust::Trusted,
                    folder.display().to_string(),
                    Input::Folder(folder),
                ));
            }
        } else {
            let name = origin.display().to_string();
            let request = flow::triage::Request {
                options: BisectSettings::default().under(flags)?,
                ..read_report(origin, &settings).await?
            };
            inputs.push((
                settings,
                Trust::Untrusted,
                name,
                Input::Report(Box::new(request)),
            ));
        }
        let mut cases = Vec::new();
        for (settings, trust, name, input) in inputs {
            let _task = self.progress.task(format!("Verifying {name}"));
            cases.push(
                flow::verify::run(settings, trust, self.progress.clone(), name, &input).await?,
            );
        }
        Ok(Report::Verify(Verification::of(cases)))
    }
}

impl CommitFlags {
    fn open(self) -> Result<Option<Commits>> {
        self.commits
            .zip(self.build)
            .map(|(repository, build)| Commits::new(&repository, &build, "HEAD"))
            .transpose()
    }
}

async fn read_report(origin: &Path, settings: &Settings) -> Result<flow::triage::Request> {
    const LIMIT_OF: &str = "a report (limits.report_size)";
    let (path, limit) = (origin.to_owned(), settings.limits.report_bytes);
    let name = origin.to_string_lossy();
    let request = |text, filed| flow::triage::Request {
        text,
        filed,
        origin: name.to_string(),
        ..Default::default()
    };
    if name.starts_with("https://") || name.starts_with("http://") {
        let url = name
            .parse()
            .map_err(|error| bad_input(format!("{name} is not a URL: {error}")))?;
        let (text, filed) = github::issue_text(&url, settings).await?;
        return Ok(request(
            input::read(text.as_bytes(), &name, limit, LIMIT_OF)?,
            filed,
        ));
    }
    if origin.is_dir() {
        return Err(bad_input(format!(
            "{name} is a folder: triage reads a report, and `tfsleuth bisect` runs a folder"
        )));
    }
    Ok(request(
        input::read_named(path, limit, LIMIT_OF).await?,
        None,
    ))
}

fn completions(shell: clap_complete::Shell) -> Result<Status> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "tfsleuth", &mut script);
    output::print(script).map(|()| Status::Done)
}
