//! Events, authentication and publishing.

mod api;
mod cache;
mod canary;
mod command;
mod comment;
mod event;
mod issue;
mod job;
mod labels;
mod marker;
mod publish;
mod pull;
mod snapshots;

use std::path::PathBuf;

use anyhow::{Result, anyhow};

use self::event::Event;
pub(crate) use self::issue::issue_text;
use self::job::Job;
use crate::model::bad_input;
use crate::report::Report;
use crate::settings::Settings;
use crate::system::progress::Progress;

/// `tfsleuth action`. Returns whether a check failed or the canary found a break.
pub(crate) async fn action(progress: Progress) -> Result<bool> {
    let job = Job::start(progress)?;
    let ended = respond(&job).await.and_then(failed);
    job.log.end(ended)
}

/// `tfsleuth publish`. Returns the same.
pub(crate) async fn publish(reports: &[PathBuf], settings: &Settings) -> Result<bool> {
    let job = Job::start(Progress::on_stderr())?;
    let ended = publish::run(&job, reports, settings).await;
    job.log.end(ended.map(|report| report.failed()))
}

/// `None` if the event needs no run.
async fn respond(job: &Job) -> Result<Option<Report>> {
    let reports = job.inputs.reports();
    if !reports.is_empty() {
        return publish::run(job, &reports, &job.settings()?)
            .await
            .map(Some);
    }
    if let Some(root) = &job.inputs.snapshot {
        return snapshots::make(job, root).await.map(|()| None);
    }
    if let Some(handover) = &job.inputs.handover {
        return issue::commits::search(job, handover).await.map(Some);
    }
    match &job.event {
        Event::PullRequest(pull) if job.inputs.tries_a_build() => match &job.inputs.release_check {
            Some(old) => pull::release::on_build(job, pull, old).await,
            None => pull::fixes::on_build(job, pull).await,
        },
        Event::PullRequestTarget(_) if job.inputs.tries_a_build() => Err(bad_input(
            "provider_binary needs the pull_request event: under pull_request_target, a fork's code would be built beside a token that can write",
        )),
        Event::Issues(event) => issue::on_change(job, event).await,
        Event::Comment(event) if event.issue.is_pull_request() => {
            pull::on_comment(job, event).await
        }
        Event::Comment(event) => issue::on_comment(job, event).await,
        Event::PullRequest(pull) => pull::on_change(job, pull, pull::Code::InWorkspace).await,
        Event::PullRequestTarget(pull) => pull::on_change(job, pull, pull::Code::Fetched).await,
        Event::MergeGroup(group) => pull::on_merge_group(job, group).await.map(Some),
        Event::Schedule { on_default_branch } => {
            // The canary fetches what the roots need anyway.
            if job.runner.own_provider().is_some() {
                cache::fill(job).await;
            }
            canary::on_schedule(job, *on_default_branch).await
        }
        Event::Push => {
            cache::fill(job).await;
            Ok(None)
        }
        Event::WorkflowRun(_) => Err(bad_input(
            "on workflow_run, tfsleuth only publishes: give the saved reports in the `reports` input",
        )),
    }
}

fn failed(report: Option<Report>) -> Result<bool> {
    match report.as_ref().and_then(Report::unfinished) {
        Some(reason) => Err(anyhow!(reason).context("the run did not finish")),
        None => Ok(report.is_some_and(|report| report.failed())),
    }
}
