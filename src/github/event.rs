//! The event that started the workflow.

use anyhow::Result;
use serde::Deserialize;

use super::api::{Comment, Issue, PullRequest, RepositoryRef, Sha};
use crate::model::bad_input;
use crate::text::pattern;

#[derive(Debug)]
pub(super) enum Event {
    Issues(IssueEvent),
    Comment(CommentEvent),
    /// The workspace holds the test merge.
    PullRequest(PullRequest),
    /// The workspace holds the base, or whatever the workflow put there. It is not used.
    PullRequestTarget(PullRequest),
    MergeGroup(MergeGroup),
    /// `schedule` or `workflow_dispatch`.
    Schedule {
        on_default_branch: bool,
    },
    WorkflowRun(WorkflowRun),
    Push,
}

#[derive(Debug, Deserialize)]
pub(super) struct IssueEvent {
    pub(super) action: String,
    pub(super) issue: Issue,
}

#[derive(Debug, Deserialize)]
pub(super) struct CommentEvent {
    pub(super) action: String,
    pub(super) issue: Issue,
    pub(super) comment: Comment,
}

#[derive(Debug, Deserialize)]
pub(super) struct MergeGroup {
    pub(super) head_sha: Sha,
    pub(super) base_sha: Sha,
    #[serde(default)]
    head_ref: String,
}

impl MergeGroup {
    /// The pull request that the group adds to the queue. Only the branch's name tells it.
    pub(super) fn pull_request(&self) -> Option<u64> {
        let parts = pattern!("/pr-([0-9]+)-[0-9a-f]+$").captures(&self.head_ref)?;
        parts[1].parse().ok()
    }
}

/// The earlier run whose reports are to be published.
#[derive(Debug, Deserialize)]
pub(super) struct WorkflowRun {
    pub(super) event: String,
    pub(super) head_sha: Sha,
    pub(super) head_branch: Option<String>,
    pub(super) head_repository: Option<RepositoryRef>,
    #[serde(skip)]
    pub(super) on_default_branch: bool,
}

impl Event {
    /// Who added this label, if that is the event.
    pub(super) fn added_by(&self, label: &str) -> Option<&str> {
        let (Self::PullRequest(pull) | Self::PullRequestTarget(pull)) = self else {
            return None;
        };
        let (name, sender) = pull.labeled.as_ref()?;
        (name.to_lowercase() == label.trim().to_lowercase()).then_some(sender)
    }

    pub(super) fn parse(name: &str, payload: &str) -> Result<Self> {
        let read = || -> serde_json::Result<Option<Self>> {
            let payload: serde_json::Value = serde_json::from_str(payload)?;
            let default_branch = payload["repository"]["default_branch"].as_str();
            let is_default = |branch: Option<&str>| match (branch, default_branch) {
                (Some(branch), Some(default)) => {
                    branch.strip_prefix("refs/heads/").unwrap_or(branch) == default
                }
                _ => true,
            };
            let pull_request = || {
                let text = |it: &serde_json::Value| it.as_str().unwrap_or_default().to_owned();
                let labeled = (
                    text(&payload["label"]["name"]),
                    text(&payload["sender"]["login"]),
                );
                PullRequest::deserialize(&payload["pull_request"]).map(|it| PullRequest {
                    labeled: (payload["action"] == "labeled").then_some(labeled),
                    ..it
                })
            };
            Ok(Some(match name {
                "issues" => Self::Issues(Deserialize::deserialize(&payload)?),
                "issue_comment" => Self::Comment(Deserialize::deserialize(&payload)?),
                "pull_request" => Self::PullRequest(pull_request()?),
                "pull_request_target" => Self::PullRequestTarget(pull_request()?),
                "merge_group" => Self::MergeGroup(Deserialize::deserialize(&payload[name])?),
                "schedule" | "workflow_dispatch" => Self::Schedule {
                    on_default_branch: is_default(payload["ref"].as_str()),
                },
                "push" => Self::Push,
                "workflow_run" => {
                    let mut run = WorkflowRun::deserialize(&payload[name])?;
                    run.on_default_branch = is_default(run.head_branch.as_deref());
                    Self::WorkflowRun(run)
                }
                _ => return Ok(None),
            }))
        };
        read()
            .map_err(|error| bad_input(format!("the {name} event cannot be read: {error}")))?
            .ok_or_else(|| {
                bad_input(format!(
                    "tfsleuth does not run on {name:?} events. It runs on issues, issue_comment, \
                     pull_request, pull_request_target, merge_group, push, schedule and workflow_dispatch, \
                     and publishes on workflow_run"
                ))
            })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_example_payload_parses() {
        let folder = concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/../shared/reference/data/webhooks"
        );
        let Ok(entries) = std::fs::read_dir(folder) else {
            eprintln!("skipped: the reference data webhooks is absent");
            return;
        };
        let mut parsed = 0;
        for path in entries.map(|entry| entry.unwrap().path()) {
            let file = path.file_name().unwrap().to_str().unwrap();
            if let Some((name, _)) = file.split_once('.') {
                let payload = std::fs::read_to_string(&path).unwrap();
                Event::parse(name, &payload).unwrap_or_else(|error| panic!("{file}: {error}"));
                parsed += 1;
            }
        }
        assert!(parsed > 20);
    }

    #[test]
    fn a_deleted_fork_is_still_a_fork() {
        let sha = "a".repeat(40);
        let payload = serde_json::json!({"pull_request": {
            "number": 1, "user": null, "body": null,
            "head": {"sha": sha, "repo": null}, "base": {"sha": sha, "repo": null},
        }});
        let Event::PullRequest(event) = Event::parse("pull_request", &payload.to_string()).unwrap()
        else {
            panic!("not a pull request");
        };
        assert!(event.is_from_fork());
    }

    #[test]
    fn errors_name_the_cause() {
        let message = |name, payload| Event::parse(name, payload).unwrap_err().to_string();
        assert!(message("release", "{}").contains("does not run on \"release\""));
        assert!(message("issues", r#"{"action":"opened"}"#).contains("missing field `issue`"));
        let option = r#"{"merge_group":{"head_sha":"--upload-pack=x","base_sha":""}}"#;
        assert!(message("merge_group", option).contains("not the full name of a commit"));
    }
}
