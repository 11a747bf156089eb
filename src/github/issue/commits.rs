//! The search of a provider's own commits. It is a step of its own: on the runner, for the toolchain, and with no token.

use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::flow;
use crate::flow::commits::Commits;
use crate::flow::leads::ProviderRepository;
use crate::github::command::{COMMITS, bisect_options};
use crate::github::event::Event;
use crate::github::job::Job;
use crate::model::bad_input;
use crate::report::{Report, Triage, TriageVerdict};
use crate::settings::{Settings, Trust};
use crate::system::input::read_file;

/// All that an issue's answer depends on.
#[derive(Serialize, Deserialize)]
pub(super) struct Question {
    pub(super) number: u64,
    pub(super) text: String,
    pub(super) filed: Option<jiff::Timestamp>,
    pub(super) options: Vec<String>,
}

impl Question {
    fn asks_for_commits(&self) -> bool {
        self.options.iter().any(|it| it == COMMITS)
    }

    pub(super) fn request(
        &self,
        job: &Job,
        settings: &Settings,
    ) -> Result<(Settings, flow::triage::Request)> {
        let (options, engine) = bisect_options(&self.options)?;
        let settings = Settings {
            engine: engine.or(settings.engine.clone()),
            ..settings.clone()
        };
        let origin = format!("{}/issues/{}", job.runner.home(), self.number);
        Ok((
            settings,
            flow::triage::Request {
                text: self.text.clone(),
                filed: self.filed,
                origin,
                options,
                provider_repository: ProviderRepository::open(&job.runner.workspace).ok(),
                ..Default::default()
            },
        ))
    }

    /// Hands the issue on if building could add to its answer. Says so if that was asked for and cannot be.
    pub(super) fn offer(&self, job: &Job, triage: &mut Triage) -> Result<()> {
        let Some(found) = triage
            .bisection
            .as_ref()
            .filter(|_| triage.verdict == TriageVerdict::Reproduced)
        else {
            return Ok(());
        };
        if job.inputs.build.is_none() {
            triage.notes.extend(self.asks_for_commits().then(|| {
                "No commit was tried, since the workflow sets no `build` input.".to_owned()
            }));
        } else if self.asks_for_commits() || found.fixed_in.is_none() {
            job.hand_over(&serde_json::to_string(self)?)?;
        }
        Ok(())
    }
}

/// Saves a report for the next step to post. The runs before the builds are remembered ones.
pub(in crate::github) async fn search(job: &Job, handover: &Path) -> Result<Report> {
    // Only these events are sure to run the default branch's workflow, and so its build command.
    let is_on_an_issue = matches!(&job.event, Event::Issues(_))
        || matches!(&job.event, Event::Comment(it) if !it.issue.is_pull_request());
    let Some(build) = job.inputs.build.as_deref().filter(|_| is_on_an_issue) else {
        return Err(bad_input(
            "commits are built only for an issue, with the `build` input",
        ));
    };
    if job.inputs.has_secrets() || job.token().is_some() {
        return Err(bad_input("the step that builds must not be given a token"));
    }
    let settings = job.settings()?;
    let question: Question = serde_json::from_str(&read_file(
        handover,
        settings.limits.report_bytes.saturating_mul(6),
        "an issue",
    )?)?;
    let mut commits = Commits::new(
        &job.runner.workspace,
        build,
        job.runner.sha.as_deref().unwrap_or("HEAD"),
    )?;
    commits.is_tip_only = !question.asks_for_commits();
    commits.provider = job.runner.own_provider().and_then(|it| it.parse().ok());
    let (settings, mut request) = question.request(job, &settings)?;
    request.commits = Some(commits);
    let report = Report::Triage(
        flow::triage::run(&job.context(settings, Trust::Untrusted)?, &request).await?,
    );
    job.record(&report)?;
    Ok(report)
}
