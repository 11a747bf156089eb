//! Scheduled runs, and the one issue that each breaking provider has.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use http::Method;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::api::{Issue, OrRefused as _, Repository};
use super::job::{Job, Scheduled};
use super::marker::{BODY_BYTES, Marker, visible};
use super::{issue, labels};
use crate::flow;
use crate::model::ProviderId;
use crate::project::Project;
use crate::report::{Canary, CanaryMemory, Report};
use crate::settings::{Settings, Trust};

/// Kept in the issue's marker.
#[derive(Serialize, Deserialize)]
struct State {
    provider: String,
    #[serde(flatten)]
    memory: CanaryMemory,
}

/// The issues of one repository and directory.
struct Issues<'a> {
    repository: &'a Repository,
    marker: Marker,
}

pub(super) async fn on_schedule(job: &Job, on_default_branch: bool) -> Result<Option<Report>> {
    let (settings, tasks) = (job.settings()?, job.inputs.on_schedule);
    let report = match tasks {
        Scheduled::Recheck => Ok(None),
        Scheduled::Both if job.inputs.shard.is_none() && !has_roots(job, &settings)? => {
            job.log.warn("There is no root module for the canary. If that is right, set on_schedule to recheck.");
            Ok(None)
        }
        _ => run(job, &settings, on_default_branch).await.map(Some),
    };
    if tasks != Scheduled::Canary {
        let recheck = issue::recheck_all(job, &settings);
        let rechecked = job.post("news of fixes", "issues", recheck).await;
        return report.and_then(|report| rechecked.map(|()| report));
    }
    report
}

/// A provider's repository has issues to re-check, and may have nothing to upgrade.
fn has_roots(job: &Job, settings: &Settings) -> Result<bool> {
    let project = Project::open(settings, &job.folder())?;
    Ok(!(settings.roots.is_empty() && project.roots()?.is_empty() && project.stacks()?.is_empty()))
}

async fn run(job: &Job, settings: &Settings, on_default_branch: bool) -> Result<Report> {
    let known = Issues::of(job).await?.all().await.unless_denied()?;
    let known = known.unwrap_or_default().into_iter();
    let request = flow::canary::Request {
        directory: job.folder(),
        shard: job.inputs.shard,
        snapshots: super::snapshots::shelf(job),
        remembered: known
            .map(|(provider, (_, memory))| (provider, memory))
            .collect(),
    };
    let context = job.context(settings.clone(), Trust::Trusted)?;
    let canary = flow::canary::run(&context, &request).await?;
    let report = Report::Canary(canary.clone());
    job.record(&report)?;
    post(job, settings, &canary, on_default_branch).await?;
    Ok(report)
}

pub(super) async fn post(
    job: &Job,
    settings: &Settings,
    canary: &Canary,
    on_default_branch: bool,
) -> Result<()> {
    if !on_default_branch {
        job.progress
            .note("The issues are about the default branch, so they are left alone.");
        return Ok(());
    }
    let label = settings.github.labels.canary.trim();
    let write = async { Issues::of(job).await?.follow(canary, label).await };
    job.post("the canary's issues", "issues", write).await
}

impl<'a> Issues<'a> {
    async fn of(job: &'a Job) -> Result<Self> {
        Ok(Self {
            repository: job.repository().await?,
            marker: Marker::new("canary", &job.directory),
        })
    }

    /// Open and closed, by provider. Of two for one provider, the older counts.
    async fn all(&self) -> Result<BTreeMap<String, (Issue, CanaryMemory)>> {
        let login = self.repository.login().await?;
        if login.is_empty() {
            return Ok(BTreeMap::new());
        }
        let mut issues = self
            .repository
            .issues(&[("state", "all"), ("creator", login)])
            .await?;
        issues.sort_by_key(|issue| std::cmp::Reverse(issue.number));
        let own = issues.into_iter().filter(|issue| issue.user.is(login));
        let keyed = own.filter_map(|issue| {
            let state: State = self.marker.state(&issue.body)?;
            Some((state.provider, (issue, state.memory)))
        });
        Ok(keyed.collect())
    }

    async fn follow(&self, canary: &Canary, label: &str) -> Result<()> {
        // A run that judged nothing, as when the checkout is missing, shows no recovery.
        if canary.upgrades.is_empty() {
            return Ok(());
        }
        let (known, breaking) = (self.all().await?, canary.breaking_providers());
        for (provider, (issue, before)) in &known {
            self.update(canary, provider, issue, before, &breaking)
                .await?;
        }
        let is_name = |name: &str| name.len() < 200 && name.parse::<ProviderId>().is_ok();
        for provider in breaking {
            if !known.contains_key(provider) && is_name(provider) {
                self.create(canary, provider, label).await?;
            }
        }
        Ok(())
    }

    async fn create(&self, canary: &Canary, provider: &str, label: &str) -> Result<Issue> {
        let memory = canary.memory(provider, &CanaryMemory::default());
        let body = self.body(provider, memory, |left| {
            canary.issue_document(provider).to_markdown(left)
        });
        let mut fields = json!({"title": Canary::issue_title(provider), "body": body});
        if !label.is_empty() {
            labels::define(self.repository, label, labels::RED).await?;
            fields["labels"] = json!([label]);
        }
        let created = async || Ok(self.all().await?.remove(provider).map(|(issue, _)| issue));
        let (client, path) = (&self.repository.client, self.repository.path("issues"));
        client
            .write_once(Method::POST, &path, &fields, created)
            .await
    }

    /// Opens or closes only on news, so that a person who did either by hand is not overruled.
    async fn update(
        &self,
        canary: &Canary,
        provider: &str,
        issue: &Issue,
        before: &CanaryMemory,
        breaking: &BTreeSet<&str>,
    ) -> Result<()> {
        let now = fitted(canary.memory(provider, before));
        let recovered = now.affected.is_empty() && !before.affected.is_empty();
        let spread = !now.affected.is_subset(&before.affected);
        let body = self.body(provider, now, |left| {
            if recovered || breaking.contains(provider) {
                canary.issue_document(provider).to_markdown(left)
            } else {
                let text = visible(&issue.body);
                text[..text.floor_char_boundary(left)].to_owned()
            }
        });
        let mut fields = json!({"body": body});
        if recovered && issue.is_open() {
            (fields["state"], fields["state_reason"]) = ("closed".into(), "completed".into());
        } else if spread && !issue.is_open() {
            (fields["state"], fields["state_reason"]) = ("open".into(), "reopened".into());
        } else if body == issue.body {
            return Ok(());
        }
        let rest = format!("issues/{}", issue.number);
        self.repository
            .write(Method::PATCH, rest, Some(fields))
            .await
    }

    fn body(
        &self,
        provider: &str,
        memory: CanaryMemory,
        render: impl FnOnce(usize) -> String,
    ) -> String {
        let state = State {
            provider: provider.to_owned(),
            memory: fitted(memory),
        };
        self.marker.body(&state, render)
    }
}

/// Leaves room for the text. Baselines go first, since a run can work them out again.
fn fitted(mut memory: CanaryMemory) -> CanaryMemory {
    let mut room = BODY_BYTES / 2;
    let mut fits = |bytes: usize| {
        room = room.saturating_sub(bytes + 8);
        room > 0
    };
    memory.affected.retain(|root| fits(root.len()));
    memory
        .baselines
        .retain(|root, release| fits(root.len() + release.len()));
    memory
}
