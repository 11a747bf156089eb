//! The labels that follow a verdict.

use anyhow::Result;
use http::{Method, StatusCode};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::api::{Issue, OrRefused as _, Repository, escaped};
use crate::report::{Triage, TriageVerdict};
use crate::settings::LabelNames;

pub(super) const RED: &str = "d73a4a";
const YELLOW: &str = "fbca04";
const GREY: &str = "cfd3d7";

/// All that the labels depend on.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Earned {
    verdict: TriageVerdict,
    regressed: bool,
    crash: bool,
}

impl Earned {
    pub(super) fn by(triage: &Triage) -> Self {
        Self {
            verdict: triage.verdict,
            regressed: triage
                .bisection
                .as_ref()
                .is_some_and(|it| it.first_bad.is_some()),
            crash: triage.crash,
        }
    }
}

/// Adds what the result earns, and removes what an earlier one did.
pub(super) async fn follow(
    repository: &Repository,
    issue: &Issue,
    names: &LabelNames,
    result: Earned,
) -> Result<()> {
    let all = earned(names, result);
    let is_earned = |name: &str| {
        all.iter()
            .any(|(other, _, earned)| *earned && other.eq_ignore_ascii_case(name))
    };
    let mut added = Vec::new();
    for (name, colour, earned) in all.iter().filter(|(name, ..)| !name.is_empty()) {
        if *earned && !issue.has_label(name) {
            define(repository, name, colour).await?;
            added.push(*name);
        } else if issue.has_label(name) && !is_earned(name) {
            let rest = format!("issues/{}/labels/{}", issue.number, escaped(name));
            let removed = repository.write(Method::DELETE, rest, None).await;
            removed.unless_status(StatusCode::NOT_FOUND)?;
        }
    }
    if added.is_empty() {
        return Ok(());
    }
    let rest = format!("issues/{}/labels", issue.number);
    let body = json!({"labels": added});
    repository.write(Method::POST, rest, Some(body)).await
}

/// Each label's name and colour, and whether it applies.
fn earned(names: &LabelNames, result: Earned) -> [(&str, &'static str, bool); 8] {
    use TriageVerdict::*;
    let is = |verdict| result.verdict == verdict;
    [
        (&names.reproduced, RED, is(Reproduced)),
        (&names.simulated, YELLOW, is(Simulated)),
        (&names.not_reproduced, GREY, is(NotReproduced)),
        (&names.different_failure, YELLOW, is(DifferentFailure)),
        (&names.needs_info, YELLOW, is(NeedsInfo)),
        (&names.cannot_run, GREY, is(CannotRun)),
        (&names.regression, RED, is(Reproduced) && result.regressed),
        (&names.crash, RED, result.crash && !is(NotABugReport)),
    ]
    .map(|(name, colour, earned)| (name.trim(), colour, earned))
}

/// Creates the label if the repository lacks it.
pub(super) async fn define(repository: &Repository, name: &str, colour: &str) -> Result<()> {
    let path = repository.path(format!("labels/{}", escaped(name)));
    let known = repository.client.get::<IgnoredAny>(&path).await;
    if known.unless_status(StatusCode::NOT_FOUND)?.is_none() {
        let label = json!({"name": name, "color": colour, "description": "Set by tfsleuth"});
        let created = repository.write(Method::POST, "labels", Some(label)).await;
        // It is there already if another run was quicker.
        created.unless_status(StatusCode::UNPROCESSABLE_ENTITY)?;
    }
    Ok(())
}
