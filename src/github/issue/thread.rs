//! One issue: what it says, what tfsleuth last said on it, and the next answer.

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use super::commits::Question;
use super::watch::Watch;
use super::{earlier, text};
use crate::failure::diagnosis::diagnose;
use crate::flow;
use crate::github::api::{Comment, Issue, OrRefused as _, Repository};
use crate::github::comment::Sticky;
use crate::github::job::Job;
use crate::github::labels;
use crate::github::labels::Earned;
use crate::github::marker::Marker;
use crate::github::marker::visible;
use crate::report::{MOST_LEADS, Report, Triage, TriageVerdict};
use crate::settings::{Settings, Trust};

/// Kept in the comment's marker.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Memory {
    /// The [`digest`] of the text that was answered.
    reading: String,
    /// From the last `/tfsleuth bisect`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) options: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) watch: Option<Watch>,
    /// The labels that the answer earned, until they are known to be on the issue.
    #[serde(skip_serializing_if = "Option::is_none")]
    unlabelled: Option<Earned>,
}

pub(super) struct Thread<'a> {
    job: &'a Job,
    sticky: Sticky<'a>,
    issue: Issue,
    text: String,
    /// The [`digest`] of `text`.
    reading: String,
    has_comment: bool,
    pub(super) memory: Memory,
}

pub(super) fn sticky(repository: &Repository, number: u64) -> Sticky<'_> {
    Sticky {
        repository,
        number,
        marker: Marker::new("triage", ""),
    }
}

/// An event can be old: runs queue, and people re-run them.
pub(super) async fn newest(repository: &Repository, issue: &Issue) -> Result<Issue> {
    let now = repository.issue(issue.number).await.unless_denied()?;
    let newer = now.filter(|now| now.updated_at > issue.updated_at);
    Ok(newer.unwrap_or_else(|| issue.clone()))
}

/// Changes only when something that bears on the answer does.
fn digest(text: &str) -> String {
    let mut reading = crate::intake::read(text);
    let diagnoses: Vec<_> = diagnose(&reading).into_iter().map(|each| each.id).collect();
    // Without those, a run is matched with the words themselves.
    if !(reading.has_config && reading.errors.is_empty() && reading.planned.is_empty()) {
        (reading.title, reading.prose, reading.other_pastes) = Default::default();
    }
    hex::encode(&Sha256::digest(format!("{reading:?}{diagnoses:?}"))[..12])
}

impl<'a> Thread<'a> {
    /// Leaves out of the text what was written after `cutoff`.
    pub(super) async fn read(
        job: &'a Job,
        settings: &Settings,
        issue: Issue,
        cutoff: Option<Timestamp>,
    ) -> Result<Self> {
        let repository = job.repository().await?;
        let comments = repository.comments(issue.number).await.unless_denied()?;
        let mut comments: Vec<Comment> = comments.unwrap_or_default();
        let sticky = sticky(repository, issue.number);
        let own = sticky.among(&comments).await?.into_iter().next();
        comments.retain(|comment| cutoff.is_none() || comment.updated_at <= cutoff);
        let server = &job.runner.server_url;
        let text = text::gather(repository, server, &issue, &comments, &settings.limits).await?;
        Ok(Self {
            job,
            reading: digest(&text),
            text,
            has_comment: own.is_some(),
            memory: own
                .and_then(|own| sticky.marker.state(&own.body))
                .unwrap_or_default(),
            sticky,
            issue,
        })
    }

    pub(super) fn is_answered(&self) -> bool {
        self.memory.reading == self.reading
    }

    pub(super) fn question(&self) -> Question {
        Question {
            number: self.issue.number,
            text: self.text.clone(),
            filed: self.issue.created_at,
            options: self.memory.options.clone(),
        }
    }

    /// With a `watch`, the search starts where the last one did.
    pub(super) async fn run(&self, settings: &Settings, watch: Option<&Watch>) -> Result<Triage> {
        let (settings, mut request) = self.question().request(self.job, settings)?;
        if let Some(watch) = watch {
            watch.pin(&mut request.options);
        }
        let mut triage =
            flow::triage::run(&self.job.context(settings, Trust::Untrusted)?, &request).await?;
        if request.provider_repository.is_some() && triage.verdict != TriageVerdict::NotABugReport {
            let home = self.job.runner.home();
            match earlier::with_the_same_failure(
                self.sticky.repository,
                &home,
                self.issue.number,
                &self.text,
            )
            .await
            {
                Ok(issues) => {
                    triage.leads.truncate(MOST_LEADS - issues.len());
                    triage.leads.extend(issues);
                }
                Err(error) => self
                    .job
                    .log
                    .warn(&format!("Earlier issues could not be searched: {error:#}")),
            }
        }
        Ok(triage)
    }

    async fn is_superseded(&self, settings: &Settings) -> Result<bool> {
        let issue = newest(self.sticky.repository, &self.issue).await?;
        let now = Thread::read(self.job, settings, issue, None).await?;
        Ok(now.is_answered() && now.reading != self.reading)
    }

    /// What is not a bug report gets no comment, unless one was asked for or an old one would stand.
    pub(super) async fn answer(
        &self,
        settings: &Settings,
        triage: &Triage,
        commanded: bool,
    ) -> Result<()> {
        let job = self.job;
        if triage.verdict == TriageVerdict::NotABugReport && !self.has_comment && !commanded {
            return Ok(());
        }
        let mut memory = Memory {
            reading: self.reading.clone(),
            options: self.memory.options.clone(),
            watch: Watch::after(triage, self.memory.watch.as_ref()),
            unlabelled: None,
        };
        let write = async {
            if self.is_superseded(settings).await? {
                job.progress
                    .note("A later run has answered the issue as it is now.");
                return Ok(());
            }
            let labelled = self.label(settings, Earned::by(triage)).await;
            memory.unlabelled = labelled.is_err().then(|| Earned::by(triage));
            self.sticky
                .put(&job.body(
                    &self.sticky.marker,
                    &memory,
                    &Report::Triage(triage.clone()),
                ))
                .await?;
            labelled
        };
        job.post("the comment and labels", "issues", write).await
    }

    async fn label(&self, settings: &Settings, earned: Earned) -> Result<()> {
        let repository = self.sticky.repository;
        let issue = repository.issue(self.issue.number).await.unless_denied()?;
        labels::follow(
            repository,
            issue.as_ref().unwrap_or(&self.issue),
            &settings.github.labels,
            earned,
        )
        .await
    }

    /// Only those that an earlier run failed to set: a label that a person removed stays off.
    pub(super) async fn restore_labels(&self, settings: &Settings) -> Result<()> {
        let Some(earned) = self.memory.unlabelled else {
            return Ok(());
        };
        let write = async {
            self.label(settings, earned).await?;
            let Some(comment) = self.sticky.find().await? else {
                return Ok(());
            };
            let memory = Memory {
                unlabelled: None,
                ..self.memory.clone()
            };
            self.sticky
                .put(
                    &self
                        .sticky
                        .marker
                        .body(&memory, |_| visible(&comment.body).to_owned()),
                )
                .await
        };
        self.job.post("the labels", "issues", write).await
    }
}
