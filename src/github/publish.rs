//! Posts saved reports. They may come from a stranger's job, so only the event says where they go.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, anyhow, bail};
use itertools::Itertools as _;
use serde_json::Value;

use super::api::{OrRefused as _, PullRequest, Sha};
use super::event::{Event, WorkflowRun};
use super::job::Job;
use super::pull::Target;
use super::{canary, issue, pull};
use crate::model::bad_input;
use crate::report::{Canary, Check, ReleaseCheck, Report};
use crate::settings::Settings;

/// A job matrix has no more.
const REPORTS: usize = 256;

pub(super) async fn run(job: &Job, paths: &[PathBuf], settings: &Settings) -> Result<Report> {
    let report = merged(read_all(paths, settings.limits.report_bytes)?)?;
    if let Some(reason) = report.unfinished() {
        return Err(anyhow!(reason).context("the reports are incomplete, so nothing is posted"));
    }
    match (&report, &job.event) {
        (Report::Triage(triage) | Report::Bisect(triage), event) => {
            let issue = match event {
                Event::Issues(event) => &event.issue,
                Event::Comment(event) if !event.issue.is_pull_request() => &event.issue,
                _ => return Err(misplaced("triage", "an issue")),
            };
            job.record(&report)?;
            issue::publish(job, settings, issue, triage).await?;
        }
        (Report::Verify(verification), _) => {
            let target = target(job, verification.commit.as_deref()).await?;
            job.record(&report)?;
            if let Some(target) = target {
                pull::fixes::post(job, &target, verification).await?;
            }
        }
        (Report::ReleaseCheck(check), _) => {
            let target = target(job, check.commit.as_deref()).await?;
            job.record(&report)?;
            if let Some(target) = target {
                pull::release::post(job, &target, check).await?;
            }
        }
        (Report::Check(check), _) => {
            let target = target(job, check.commit.as_deref()).await?;
            job.record(&report)?;
            match target {
                Some(target) => pull::post(job, &target, check).await?,
                None => job
                    .progress
                    .note("The pull request has a newer commit, so nothing is posted."),
            }
        }
        (Report::Canary(result), event) => {
            let on_default_branch = match event {
                Event::Schedule { on_default_branch } => *on_default_branch,
                Event::WorkflowRun(run)
                    if matches!(&*run.event, "schedule" | "workflow_dispatch") =>
                {
                    run.on_default_branch
                }
                _ => return Err(misplaced("canary", "a schedule")),
            };
            job.record(&report)?;
            canary::post(job, settings, result, on_default_branch).await?;
        }
    }
    Ok(report)
}

fn misplaced(command: &str, place: &str) -> anyhow::Error {
    bad_input(format!(
        "a {command} report is posted for {place}, and this workflow's event is not one"
    ))
}

/// `None` if the pull request has moved on since a comment asked for the check.
async fn target(job: &Job, checked: Option<&str>) -> Result<Option<Target>> {
    let (commit, pull_request) = match &job.event {
        Event::PullRequest(pull) | Event::PullRequestTarget(pull) => {
            (pull.head.sha.clone(), Some(pull.issue.number))
        }
        Event::MergeGroup(group) => (group.head_sha.clone(), None),
        Event::Comment(event) if event.issue.is_pull_request() => {
            let pull = job
                .repository()
                .await?
                .pull_request(event.issue.number)
                .await?;
            if !is_of(job, checked, &pull.head.sha).await? {
                return Ok(None);
            }
            (pull.head.sha, Some(event.issue.number))
        }
        Event::WorkflowRun(run) if run.event == "merge_group" => (run.head_sha.clone(), None),
        Event::WorkflowRun(run) if run.event == "pull_request" => {
            (run.head_sha.clone(), pull_request_of(job, run).await?)
        }
        _ => return Err(misplaced("check", "a pull request or a merge group")),
    };
    if !is_of(job, checked, &commit).await? {
        return Err(bad_input(format!(
            "the report is not for this event's commit, {commit}"
        )));
    }
    Ok(Some(Target {
        commit,
        pull_request,
    }))
}

/// `tfsleuth check`, run by hand in a workflow, names the test merge and not the commit merged.
async fn is_of(job: &Job, checked: Option<&str>, head: &Sha) -> Result<bool> {
    let Some(Ok(checked)) = checked.map(|it| Sha::try_from(it.to_owned())) else {
        return Ok(false);
    };
    let is_this_merge = matches!(job.event, Event::PullRequest(_))
        && job.runner.sha.as_deref() == Some(checked.as_str());
    if checked == *head || is_this_merge {
        return Ok(true);
    }
    let repository = job.repository().await?;
    let path = repository.path(format!("git/commits/{checked}"));
    let commit: Option<Value> = repository.client.get(&path).await.unless_denied()?;
    Ok(commit.is_some_and(|commit| commit["parents"][1]["sha"] == head.as_str()))
}

/// A fork's run lists no pull requests, so its own is found by repository, branch and commit.
async fn pull_request_of(job: &Job, run: &WorkflowRun) -> Result<Option<u64>> {
    let (Some(from), Some(branch)) = (&run.head_repository, &run.head_branch) else {
        return Ok(None);
    };
    let repository = job.repository().await?;
    let owner = from.full_name.split('/').next().unwrap_or_default();
    let filters = [("state", "open"), ("head", &format!("{owner}:{branch}"))];
    let open: Vec<PullRequest> = repository
        .client
        .list(&repository.path("pulls"), &filters)
        .await?;
    let is_its_own = |pull: &&PullRequest| {
        pull.head.sha == run.head_sha && pull.head.repo == run.head_repository
    };
    let found = open.iter().filter(is_its_own).exactly_one().ok();
    if found.is_none() {
        job.progress
            .note("No single open pull request has this commit, so no comment is posted.");
    }
    Ok(found.map(|pull| pull.issue.number))
}

fn read_all(paths: &[PathBuf], limit: u64) -> Result<Vec<Report>> {
    let mut files = Vec::new();
    for path in paths {
        files.extend(files_in(path)?);
    }
    if files.len() > REPORTS {
        return Err(bad_input(format!("there are more than {REPORTS} reports")));
    }
    let mut room = limit.saturating_mul(4);
    let read = |file: &PathBuf| {
        let text = crate::system::input::read_file(
            file,
            limit.min(room),
            "a report (limits.report_size)",
        )?;
        room = room.saturating_sub(text.len() as u64);
        Report::from_json(&text).with_context(|| format!("reading {}", file.display()))
    };
    files.iter().map(read).collect()
}

/// A file itself, or the JSON files under a folder. Links in a folder are not followed.
fn files_in(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(path).sort_by_file_name() {
        let entry = entry?;
        if entry.file_type().is_file() && entry.path().extension() == Some("json".as_ref()) {
            files.push(entry.into_path());
        }
    }
    Ok(files)
}

fn merged(reports: Vec<Report>) -> Result<Report> {
    let (mut singles, mut checks, mut canaries) = (Vec::new(), Vec::new(), Vec::new());
    let mut releases = Vec::new();
    for report in reports {
        match report {
            Report::Triage(_) | Report::Bisect(_) | Report::Verify(_) => singles.push(report),
            Report::Check(check) => checks.push(check),
            Report::Canary(canary) => canaries.push(canary),
            Report::ReleaseCheck(check) => releases.push(check),
        }
    }
    match (singles.len(), checks.len(), canaries.len(), releases.len()) {
        (0, 0, 0, 0) => bail!("there is no report to publish"),
        (1, 0, 0, 0) => Ok(singles.remove(0)),
        (0, _, 0, 0) => Check::merge(checks).map(Report::Check),
        (0, 0, _, 0) => Canary::merge(canaries).map(Report::Canary),
        (0, 0, 0, _) => ReleaseCheck::merge(releases).map(Report::ReleaseCheck),
        _ => Err(bad_input(
            "the reports are not from one run: give one triage or verify, or the shards of one check, canary or release check",
        )),
    }
}
