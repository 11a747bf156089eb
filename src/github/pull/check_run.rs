//! The check run and its annotations.

use anyhow::Result;
use http::Method;
use serde::Deserialize;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::github::api::{Repository, Sha, escaped};
use crate::github::job::Job;
use crate::github::marker::BODY_BYTES;
use crate::model::contained_path;
use crate::report::{Annotation, Check, CheckVerdict, FindingSeverity, Report};
use crate::report::{CanaryVerdict, ReleaseCheck, Verification, VerifyVerdict};
use crate::text::harmless;

const ANNOTATIONS_IN_A_REQUEST: usize = 50;
const ANNOTATIONS: usize = 500;
/// Of each level. The runner shows no more.
const ANNOTATIONS_IN_THE_LOG: usize = 10;

#[derive(Deserialize)]
struct CheckRun {
    id: u64,
    external_id: Option<String>,
    #[serde(default)]
    output: Value,
}

fn annotations(check: &Check) -> impl Iterator<Item = Annotation> {
    check.annotations().into_iter().filter_map(|annotation| {
        let file =
            contained_path(&annotation.file).filter(|file| (1..4096).contains(&file.len()))?;
        Some(Annotation { file, ..annotation })
    })
}

/// For a job that cannot create a check run, as on a fork's pull request.
pub(super) fn annotate_log(job: &Job, check: &Check) {
    for severity in [FindingSeverity::Error, FindingSeverity::Warning] {
        annotations(check)
            .filter(|annotation| annotation.severity == severity)
            .take(ANNOTATIONS_IN_THE_LOG)
            .for_each(|annotation| job.log.annotate(&annotation));
    }
}

pub(super) async fn create(job: &Job, commit: &Sha, check: &Check) -> Result<()> {
    let all: Vec<Value> = annotations(check).take(ANNOTATIONS).map(as_json).collect();
    send(
        job,
        commit,
        "tfsleuth",
        (conclusion(check), check.headline()),
        &Report::Check(check.clone()),
        &all,
    )
    .await
}

pub(super) async fn of_verification(
    job: &Job,
    commit: &Sha,
    verification: &Verification,
) -> Result<()> {
    let (conclusion, title) = match verification.verdict {
        VerifyVerdict::Fixed => ("success", "Fixed"),
        VerifyVerdict::Inconclusive if verification.cases.is_empty() => {
            ("skipped", "Nothing to verify")
        }
        VerifyVerdict::Inconclusive => ("neutral", "Inconclusive"),
        VerifyVerdict::StillFails => ("failure", "Still fails"),
    };
    send(
        job,
        commit,
        "tfsleuth verify",
        (conclusion, title.to_owned()),
        &Report::Verify(verification.clone()),
        &[],
    )
    .await
}

pub(super) async fn of_release(job: &Job, commit: &Sha, check: &ReleaseCheck) -> Result<()> {
    let (conclusion, title) = match check.verdict {
        CanaryVerdict::Breaks => ("failure", "Breaks"),
        _ if check.unfinished().is_some() => ("failure", "Unfinished"),
        CanaryVerdict::Inconclusive => ("neutral", "Inconclusive"),
        CanaryVerdict::Changes => ("success", "Changes"),
        CanaryVerdict::Safe => ("success", "Safe"),
    };
    let (outcome, report) = (
        (conclusion, title.to_owned()),
        Report::ReleaseCheck(check.clone()),
    );
    send(job, commit, "tfsleuth release-check", outcome, &report, &[]).await
}

async fn send(
    job: &Job,
    commit: &Sha,
    name: &str,
    (conclusion, title): (&str, String),
    report: &Report,
    all: &[Value],
) -> Result<()> {
    let repository = job.repository().await?;
    let name = match job.directory.as_str() {
        "" => name.to_owned(),
        directory => format!("{name} ({directory})"),
    };
    let summary = report.to_markdown(BODY_BYTES);
    let output =
        |batch: &[Value]| json!({"title": title, "summary": summary, "annotations": batch});
    let mut batches = all.chunks(ANNOTATIONS_IN_A_REQUEST);

    let key = Uuid::new_v4().to_string();
    let mut body = json!({
        "name": name, "head_sha": commit.as_str(), "external_id": key,
        "status": "completed", "conclusion": conclusion,
        "output": output(batches.next().unwrap_or_default()),
    });
    if let Some(url) = job.runner.run_url() {
        body["details_url"] = url.into();
    }
    let (client, path) = (&repository.client, repository.path("check-runs"));
    let created = async || find(repository, commit, &name, &key).await;
    let run = client
        .write_once(Method::POST, &path, &body, created)
        .await?;

    let path = format!("{path}/{}", run.id);
    for (index, batch) in batches.enumerate() {
        // Annotations add up, so a batch that arrived must not be sent again.
        let before = ((index + 1) * ANNOTATIONS_IN_A_REQUEST) as u64;
        let arrived = async || {
            let run: CheckRun = client.get(&path).await?;
            Ok((run.output["annotations_count"].as_u64() > Some(before)).then_some(run))
        };
        let body = json!({"output": output(batch)});
        client
            .write_once(Method::PATCH, &path, &body, arrived)
            .await?;
    }
    Ok(())
}

async fn find(
    repository: &Repository,
    commit: &Sha,
    name: &str,
    key: &str,
) -> Result<Option<CheckRun>> {
    #[derive(Deserialize)]
    struct Page {
        check_runs: Vec<CheckRun>,
    }
    let query = format!("check_name={}&filter=all&per_page=100", escaped(name));
    let path = repository.path(format!("commits/{commit}/check-runs?{query}"));
    let page: Page = repository.client.get(&path).await?;
    let mut runs = page.check_runs.into_iter();
    Ok(runs.find(|run| run.external_id.as_deref() == Some(key)))
}

/// A neutral check run counts as a pass, so one that did not finish is a failure.
fn conclusion(check: &Check) -> &'static str {
    match check.verdict {
        _ if check.unfinished().is_some() || check.failed() => "failure",
        CheckVerdict::Passed if !check.destroys() => "success",
        _ => "neutral",
    }
}

fn as_json(annotation: Annotation) -> Value {
    let cut = |text: String, length| match text.trim() {
        "" => "(no message)".to_owned(),
        text => text.chars().take(length).collect(),
    };
    let line = annotation.line.clamp(1, i32::MAX.unsigned_abs());
    json!({
        "path": harmless::block(&annotation.file),
        "start_line": line,
        "end_line": line,
        "annotation_level": match annotation.severity {
            FindingSeverity::Error => "failure",
            FindingSeverity::Warning => "warning",
        },
        "title": cut(harmless::line(&annotation.title), 255),
        "message": cut(harmless::block(&annotation.message), 4_000),
    })
}
