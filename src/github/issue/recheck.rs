//! On the schedule, tries reproduced issues on the releases that have come out since.

use anyhow::{Context as _, Result};

use super::thread::{Memory, Thread, sticky};
use super::watch::reproduced;
use crate::flow::Context;
use crate::github::api::Issue;
use crate::github::comment::Sticky;
use crate::github::job::Job;
use crate::github::marker::{Marker, visible};
use crate::report::Bisection;
use crate::report::document::{Block, Document, Priority, code, say, strong};
use crate::settings::{Settings, Trust};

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
