//! Pull requests and merge groups: the check, its comment and its check run.

mod acceptance;
mod check_run;
mod checkout;
pub(super) mod fixes;
mod git;
pub(super) mod release;

use anyhow::Result;

use self::checkout::Checkout;
use super::api::{OrRefused as _, PullRequest, Sha};
use super::command;
use super::comment::Sticky;
use super::event::{CommentEvent, MergeGroup};
use super::job::Job;
use super::marker::Marker;
use super::snapshots;
use crate::flow;
use crate::report::{Acceptance, Check, Report};
use crate::settings::{Settings, Trust};

/// Where the pull request's files come from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Code {
    InWorkspace,
    /// Into a folder of its own, out of the way of the workflow's other steps.
    Fetched,
}

/// Where a check is posted. It comes from the event, and never from a report.
pub(super) struct Target {
    pub(super) commit: Sha,
    pub(super) pull_request: Option<u64>,
}

/// Runs even if only a label changed: a job that did nothing would pass in place of one that failed.
pub(super) async fn on_change(job: &Job, pull: &PullRequest, code: Code) -> Result<Option<Report>> {
    if !pull.issue.is_open() {
        return job.skip("the pull request is closed");
    }
    check_pull_request(job, pull, code, false).await.map(Some)
}

pub(super) async fn on_comment(job: &Job, event: &CommentEvent) -> Result<Option<Report>> {
    if command::accept(job, event).await?.is_none() {
        return job.skip("the comment is not a maintainer's command");
    }
    let repository = job.repository().await?;
    let pull = repository.pull_request(event.issue.number).await?;
    check_pull_request(job, &pull, Code::Fetched, true)
        .await
        .map(Some)
}

async fn check_pull_request(
    job: &Job,
    pull: &PullRequest,
    code: Code,
    fresh: bool,
) -> Result<Report> {
    let checkout = Checkout::of_pull_request(job, pull, code).await?;
    let trust = if pull.is_from_fork() {
        Trust::Untrusted
    } else {
        Trust::Trusted
    };
    let mut settings = checkout.settings(trust).await?;
    settings.fresh |= fresh;
    let target = Target {
        commit: pull.head.sha.clone(),
        pull_request: Some(pull.issue.number),
    };
    let now = current(job, target.pull_request).await;
    let accepted = acceptance::by_labels(job, now.as_ref().unwrap_or(pull), &settings).await;
    check(job, &checkout, settings, trust, accepted, &target).await
}

/// What is in the queue has been approved, and runs with the repository's secrets in any workflow.
pub(super) async fn on_merge_group(job: &Job, group: &MergeGroup) -> Result<Report> {
    let checkout = Checkout::of_merge_group(job, group).await?;
    let settings = checkout.settings(Trust::Trusted).await?;
    let pull = current(job, group.pull_request()).await;
    let accepted = match pull {
        Some(pull) => acceptance::by_labels(job, &pull, &settings).await,
        None => Vec::new(),
    };
    let target = Target {
        commit: group.head_sha.clone(),
        pull_request: None,
    };
    check(job, &checkout, settings, Trust::Trusted, accepted, &target).await
}

/// The pull request as it is now, if that can be had: a re-run's event has the labels of the first run.
async fn current(job: &Job, number: Option<u64>) -> Option<PullRequest> {
    let number = number?;
    let pull = async { job.repository().await?.pull_request(number).await };
    let unread =
        |error: &anyhow::Error| tracing::warn!("reading the pull request's labels: {error:#}");
    pull.await.inspect_err(unread).ok()
}

async fn check(
    job: &Job,
    checkout: &Checkout<'_>,
    settings: Settings,
    trust: Trust,
    acceptances: Vec<Acceptance>,
    target: &Target,
) -> Result<Report> {
    let request = flow::check::Request {
        directory: checkout.directory()?,
        base: Some(checkout.base.to_string()),
        commit: Some(target.commit.to_string()),
        shard: job.inputs.shard,
        acceptances,
        snapshots: snapshots::shelf(job),
        plans: (job.inputs.plans.as_ref()).map(|it| job.runner.workspace.join(it)),
    };
    let check = flow::check::run(&job.context(settings, trust)?, &request).await?;
    let report = Report::Check(check.clone());
    job.record(&report)?;
    // The job's status is the verdict, and an outage of GitHub must not change it.
    if let Err(error) = post(job, target, &check).await {
        job.log.warn(&format!("{error:#}"));
    }
    Ok(report)
}

pub(super) async fn post(job: &Job, target: &Target, check: &Check) -> Result<()> {
    let mut has_check_run = false;
    let check_run = async {
        check_run::create(job, &target.commit, check).await?;
        has_check_run = true;
        Ok(())
    };
    let check_run = job.post("the check run", "checks", check_run).await;
    if !has_check_run {
        check_run::annotate_log(job, check);
    }
    if let Some(number) = target.pull_request {
        let report = Report::Check(check.clone());
        let comment = comment(
            job,
            number,
            &target.commit,
            "check",
            &report,
            check.roots.is_empty() && check.unread_files.is_empty(),
        );
        job.post("the comment", "pull-requests", comment).await?;
    }
    check_run
}

/// The comment is posted even if the check run cannot be.
async fn post_both(
    job: &Job,
    target: &Target,
    check_run: impl Future<Output = Result<()>>,
    (kind, report): (&str, &Report),
    is_empty: bool,
) -> Result<()> {
    let check_run = job.post("the check run", "checks", check_run).await;
    if let Some(number) = target.pull_request {
        let comment = comment(job, number, &target.commit, kind, report, is_empty);
        job.post("the comment", "pull-requests", comment).await?;
    }
    check_run
}

async fn comment(
    job: &Job,
    number: u64,
    commit: &Sha,
    kind: &str,
    report: &Report,
    is_empty: bool,
) -> Result<()> {
    let repository = job.repository().await?;
    let now = repository.pull_request(number).await.unless_denied()?;
    if now.is_some_and(|now| now.head.sha != *commit) {
        job.progress
            .note("The pull request has a newer commit, so its comment is left alone.");
        return Ok(());
    }
    let marker = Marker::new(kind, &job.directory);
    let memory = match report {
        Report::Check(check) => Some(acceptance::Memory::of(check)),
        _ => None,
    };
    let body = job.body(&marker, &memory, report);
    let sticky = Sticky {
        repository,
        number,
        marker,
    };
    // A result with nothing in it needs no comment, but an earlier result must not stand.
    if is_empty && sticky.find().await?.is_none() {
        return Ok(());
    }
    sticky.put(&body).await
}
