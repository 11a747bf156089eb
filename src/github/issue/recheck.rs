//! On the schedule, tries reproduced issues on the releases that have come out since.

use anyhow::{Context as _, Result};
use serde::{Deserialize, Serialize};

use super::thread::{Memory, Thread, sticky};
use crate::flow::Context;
use crate::github::api::Issue;
use crate::github::comment::Sticky;
use crate::github::job::Job;
use crate::github::marker::{Marker, visible};
use crate::model::{BisectSettings, EngineKind, Fetched, ProviderId, Subject, Version};
use crate::report::document::{Block, Document, Priority, code, say, strong};
use crate::report::{Bisection, Triage, TriageVerdict};
use crate::settings::{Settings, Trust};

/// A reproduced failure that no release fixes yet.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Watch {
    engine: EngineKind,
    /// `None` if the engine is at fault.
    provider: Option<ProviderId>,
    bad: Version,
    /// The newest release that there was.
    newest: Version,
}

impl Watch {
    /// What to watch after this result, if anything.
    pub(super) fn after(triage: &Triage, earlier: Option<&Self>) -> Option<Self> {
        let bisection = reproduced(triage).filter(|bisection| bisection.fixed_in.is_none())?;
        let (subject, newest) = (&bisection.subject, &bisection.searched.newest);
        // A saved report could fill the marker.
        if subject.len() + bisection.reported.len() + newest.len() > 500 {
            return None;
        }
        let engine_named = |name: &str| {
            let kinds = [EngineKind::Terraform, EngineKind::OpenTofu];
            kinds
                .into_iter()
                .find(|kind| kind.to_string() == name.to_lowercase())
        };
        let ran = triage
            .run
            .as_ref()
            .and_then(|run| engine_named(&run.engine));
        let mut watch = Self {
            engine: engine_named(subject).or(ran).unwrap_or_default(),
            provider: match engine_named(subject) {
                Some(_) => None,
                None => Some(subject.parse().ok()?),
            },
            bad: bisection.reported.parse().ok()?,
            newest: newest.parse().ok()?,
        };
        if let Some(earlier) = earlier.filter(|earlier| earlier.subject() == watch.subject()) {
            watch.newest = watch.newest.max(earlier.newest.clone());
        }
        Some(watch)
    }

    /// A report that gave only a constraint would otherwise start from the new release.
    pub(super) fn pin(&self, options: &mut BisectSettings) {
        options.core = self.provider.is_none();
        options.provider.clone_from(&self.provider);
        options.bad = Some(self.bad.clone());
    }

    fn subject(&self) -> Subject {
        let provider = self.provider.clone();
        provider.map_or(Subject::Engine(self.engine), Subject::Provider)
    }

    async fn newer_release(&self, context: &Context) -> Result<Option<Version>> {
        let Fetched::Ready(listed) = context.releases.list(self.engine, &self.subject()).await?
        else {
            return Ok(None);
        };
        let versions = listed.into_iter().map(|listed| listed.version);
        Ok(versions
            .filter(|it| !it.is_prerelease() && *it > self.newest)
            .max())
    }
}

fn reproduced(triage: &Triage) -> Option<&Bisection> {
    let bisection = triage.bisection.as_ref();
    bisection.filter(|_| triage.verdict == TriageVerdict::Reproduced)
}

/// One issue's failure does not keep the others from their turn.
pub(in crate::github) async fn recheck_all(job: &Job, settings: &Settings) -> Result<()> {
    let label = settings.github.labels.reproduced.trim();
    let mut filters = vec![("state", "open")];
    filters.extend((!label.is_empty()).then_some(("labels", label)));
    let context = job.context(settings.clone(), Trust::Untrusted)?;
    let mut outcome = Ok(());
    for issue in job.repository().await?.issues(&filters).await? {
        if context.time_left().is_zero() {
            job.log
                .warn("limits.run_time ran out: the next run re-checks the other issues");
            break;
        }
        let number = issue.number;
        let rechecked = recheck(job, &context, issue).await;
        outcome = outcome.and(rechecked.with_context(|| format!("re-checking issue {number}")));
    }
    outcome
}

async fn recheck(job: &Job, context: &Context, issue: Issue) -> Result<()> {
    let (settings, number) = (&context.settings, issue.number);
    let answer = sticky(job.repository().await?, number);
    let Some(comment) = answer.find().await? else {
        return Ok(());
    };
    let mut memory: Memory = answer.marker.state(&comment.body).unwrap_or_default();
    let Some(mut watch) = memory.watch.clone() else {
        return Ok(());
    };
    let Some(newest) = watch.newer_release(context).await? else {
        return Ok(());
    };
    job.progress.note(format!(
        "Trying issue {number} on {} {newest}.",
        watch.subject()
    ));
    let mut thread = Thread::read(job, settings, issue, None).await?;
    let triage = thread.run(settings, Some(&watch)).await?;
    let bisection = reproduced(&triage);
    if bisection.is_none_or(|it| it.stopped.is_none()) {
        watch.newest = newest;
    }
    let Some(bisection) = bisection else {
        // This says nothing of a fix, so the earlier answer stands.
        memory.watch = Some(watch);
        let body = answer
            .marker
            .body(&memory, |_| visible(&comment.body).to_owned());
        return job.post("the comment", "issues", answer.put(&body)).await;
    };
    // The notice goes first: until the answer is edited, the next run would come back to it.
    if let Some(fixed_in) = &bisection.fixed_in {
        let marker = Marker::new("fixed", "");
        let body = marker.body(&(), |left| notice(bisection, fixed_in).to_markdown(left));
        let notice = Sticky { marker, ..answer };
        job.post("the comment", "issues", notice.put(&body)).await?;
    }
    thread.memory.watch = Some(watch);
    thread.answer(settings, &triage, false).await
}

fn notice(bisection: &Bisection, fixed_in: &str) -> Document {
    let release = say![code(&bisection.subject), " ", code(fixed_in)];
    let line = say![
        strong(say!["This looks fixed in ", release]),
        ". The failure still appears on ",
        code(bisection.last_bad.as_ref().unwrap_or(&bisection.reported)),
        " and does not on ",
        code(fixed_in),
        ". The comment above has the details; a maintainer can confirm and close the issue.",
    ];
    let mut document = Document::default();
    document.add(Priority::Essential, [Block::paragraph(line)]);
    document
}
