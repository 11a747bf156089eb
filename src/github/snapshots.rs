//! Snapshots as workflow artifacts. GitHub says which run made each, so a pull request cannot plant one.

use std::io::Cursor;
use std::path::PathBuf;

use anyhow::{Context as _, Result};
use futures_util::future::LocalBoxFuture;
use serde::Deserialize;

use super::api::{OrRefused as _, Repository};
use super::event::Event;
use super::job::Job;
use crate::flow::snapshot::{self, STATE_LIMIT_OF, Shelf, Snapshots};
use crate::settings::{SettingsFile, Trust};
use crate::system::input;

/// Those that run only what the branch holds.
const TRUSTED_EVENTS: [&str; 3] = ["push", "schedule", "workflow_dispatch"];
/// Of 100 artifacts each. A pull request can add others of the same name, and so only hide the real one.
const MOST_PAGES: usize = 5;

#[derive(Deserialize)]
struct Page {
    artifacts: Vec<Artifact>,
}

#[derive(Deserialize)]
struct Artifact {
    id: u64,
    expired: bool,
    workflow_run: Option<Origin>,
}

#[derive(Deserialize)]
struct Origin {
    id: Option<u64>,
    repository_id: Option<u64>,
    head_repository_id: Option<u64>,
    head_branch: Option<String>,
}

#[derive(Deserialize)]
struct Run {
    event: String,
}

#[derive(Deserialize)]
struct Home {
    default_branch: String,
}

/// The folder that the `snapshots` input names, or else the repository's artifacts.
pub(super) fn shelf(job: &Job) -> Snapshots<'_> {
    match &job.inputs.snapshots {
        Some(folder) => Snapshots::on(Some(job.runner.workspace.join(folder))),
        None => Snapshots::on(Some(Artifacts(job))),
    }
}

struct Artifacts<'a>(&'a Job);

impl Shelf for Artifacts<'_> {
    /// An outage costs only the snapshot.
    fn read<'a>(&'a self, name: &'a str, limit: u64) -> LocalBoxFuture<'a, Result<Option<String>>> {
        Box::pin(async move {
            let archive = async { newest_trusted(self.0.repository().await?, name).await };
            let archive = match archive.await.unless_denied() {
                Ok(Some(Some(archive))) => archive,
                Ok(Some(None)) => return Ok(None),
                Ok(None) => {
                    self.0
                        .progress
                        .note("No snapshot was looked for, since that needs `actions: read`.");
                    return Ok(None);
                }
                Err(error) => {
                    self.0
                        .log
                        .warn(&format!("The snapshot {name} could not be had: {error:#}"));
                    return Ok(None);
                }
            };
            let damaged = || format!("the artifact {name} is damaged");
            let mut archive = zip::ZipArchive::new(Cursor::new(archive)).with_context(damaged)?;
            input::read(
                archive.by_name(name).with_context(damaged)?,
                name,
                limit,
                STATE_LIMIT_OF,
            )
            .map(Some)
        })
    }
}

async fn newest_trusted(repository: &Repository, name: &str) -> Result<Option<bytes::Bytes>> {
    let (client, mut home) = (&repository.client, None);
    for page in 1..=MOST_PAGES {
        let path = repository.path(format!(
            "actions/artifacts?name={name}&per_page=100&page={page}"
        ));
        let Page { mut artifacts } = client.get(&path).await?;
        let is_last = artifacts.len() < 100;
        artifacts.sort_by_key(|it| std::cmp::Reverse(it.id));
        for artifact in artifacts.into_iter().filter(|it| !it.expired) {
            let Some(Origin {
                id: Some(run),
                repository_id: Some(own),
                head_repository_id,
                head_branch,
            }) = artifact.workflow_run
            else {
                continue;
            };
            if home.is_none() {
                home = Some(
                    client
                        .get::<Home>(&format!("/repos/{}", repository.name))
                        .await?
                        .default_branch,
                );
            }
            if head_repository_id != Some(own) || head_branch != home {
                continue;
            }
            let Run { event } = client
                .get(&repository.path(format!("actions/runs/{run}")))
                .await?;
            if TRUSTED_EVENTS.contains(&event.as_str()) {
                let path = repository.path(format!("actions/artifacts/{}/zip", artifact.id));
                return client.download(&path).await.map(Some);
            }
        }
        if is_last {
            break;
        }
    }
    Ok(None)
}

/// Makes the snapshot of the root at `path` from the state on standard input, for the Action's next step to upload.
pub(super) async fn make(job: &Job, path: &str) -> Result<()> {
    if !matches!(job.event, Event::Push | Event::Schedule { .. }) {
        let events = TRUSTED_EVENTS.join(", ");
        job.log.warn(&format!(
            "No snapshot was made: pull requests take one only from a run on {events}."
        ));
        return Ok(());
    }
    let directory = job.runner.workspace.join(path);
    let settings = Job::settings_over(SettingsFile::find(Some(&directory))?)?;
    let temp = std::env::var_os("RUNNER_TEMP").map_or_else(std::env::temp_dir, PathBuf::from);
    let lines = |text: &str| {
        text.lines()
            .map(str::trim)
            .filter(|it| !it.is_empty())
            .map(str::to_owned)
            .collect::<Vec<_>>()
    };
    let request = snapshot::Request {
        state: input::read_named("-".into(), settings.limits.state_bytes, STATE_LIMIT_OF).await?,
        directory,
        output: temp.join("tfsleuth-snapshots"),
        variables: lines(&job.inputs.variables),
        var_files: lines(&job.inputs.var_files)
            .into_iter()
            .map(Into::into)
            .collect(),
        workspace: job.inputs.workspace.clone(),
    };
    let file = snapshot::make(&job.context(settings, Trust::Trusted)?, request).await?;
    job.record_snapshot(&file)
}
