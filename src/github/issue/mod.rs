//! Issues: when to run one, and where its answer goes.

pub(super) mod commits;
mod earlier;
mod gist;
mod recheck;
mod text;
mod thread;
mod watch;

use anyhow::Result;

pub(super) use self::recheck::recheck_all;
pub(crate) use self::text::issue_text;
use self::thread::Thread;
use super::api::Issue;
use super::command;
use super::command::Command;
use super::event::{CommentEvent, Event, IssueEvent};
use super::job::Job;
use crate::flow;
use crate::report::{Report, Triage};
use crate::settings::Settings;

/// Why an issue is looked at.
enum Occasion {
    Opened,
    /// Runs only if the reading changed.
    Changed,
    Command(Command),
}

pub(super) async fn on_change(job: &Job, event: &IssueEvent) -> Result<Option<Report>> {
    let occasion = match event.action.as_str() {
        "opened" | "reopened" => Occasion::Opened,
        "edited" | "labeled" => Occasion::Changed,
        other => return job.skip(&format!("the issue was {other}")),
    };
    visit(job, job.settings()?, &event.issue, occasion).await
}

pub(super) async fn on_comment(job: &Job, event: &CommentEvent) -> Result<Option<Report>> {
    let occasion = match command::accept(job, event).await? {
        Some(command) => Occasion::Command(command),
        None if text::is_addition(&event.issue, &event.comment) => Occasion::Changed,
        None => {
            return job.skip("the comment is neither the reporter's nor a maintainer's command");
        }
    };
    visit(job, job.settings()?, &event.issue, occasion).await
}

async fn visit(
    job: &Job,
    mut settings: Settings,
    issue: &Issue,
    occasion: Occasion,
) -> Result<Option<Report>> {
    let issue = thread::newest(job.repository().await?, issue).await?;
    let commanded = matches!(occasion, Occasion::Command(_));
    if let Some(reason) = reason_to_pass_over(&issue, &settings).filter(|_| !commanded) {
        return job.skip(&reason);
    }
    let mut thread = Thread::read(job, &settings, issue, None).await?;
    match occasion {
        Occasion::Changed if thread.is_answered() => {
            thread.restore_labels(&settings).await?;
            return job.skip("nothing that matters has changed");
        }
        Occasion::Opened | Occasion::Changed => {}
        Occasion::Command(Command::Retry) => settings.fresh = true,
        Occasion::Command(Command::Bisect(options)) => thread.memory.options = options,
    }
    let mut triage = thread.run(&settings, None).await?;
    thread.question().offer(job, &mut triage)?;
    let report = Report::Triage(triage.clone());
    job.record(&report)?;
    thread.answer(&settings, &triage, commanded).await?;
    Ok(Some(report))
}

fn reason_to_pass_over(issue: &Issue, settings: &Settings) -> Option<String> {
    let required = settings.github.require_label.trim();
    if !issue.is_open() {
        Some("the issue is closed".into())
    } else if crate::github::marker::is_marked(&issue.body) {
        Some("the issue is one of tfsleuth's".into())
    } else if !required.is_empty() && !issue.has_label(required) {
        Some(format!("the issue does not have the label {required}"))
    } else {
        None
    }
}

/// Posts the result that another job saved for this event's issue.
pub(super) async fn publish(
    job: &Job,
    settings: &Settings,
    issue: &Issue,
    triage: &Triage,
) -> Result<()> {
    let command = match &job.event {
        Event::Comment(event) => command::accept(job, event).await?,
        _ => None,
    };
    let commanded = command.is_some();
    // The run is only known to have seen what there was at the event.
    let cutoff = match &job.event {
        Event::Comment(event) => event.comment.updated_at.max(issue.updated_at),
        _ => issue.updated_at,
    };
    let mut thread = Thread::read(job, settings, issue.clone(), cutoff).await?;
    if let Some(Command::Bisect(options)) = command {
        thread.memory.options = options;
    }
    thread.answer(settings, triage, commanded).await
}

/// An issue as a report to run, with the options of its last `/tfsleuth bisect`.
pub(super) async fn request(
    job: &Job,
    settings: &Settings,
    issue: Issue,
) -> Result<(Settings, flow::triage::Request)> {
    Thread::read(job, settings, issue, None)
        .await?
        .question()
        .request(job, settings)
}
