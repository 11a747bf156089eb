//! The canary's issues, and the re-checking of reproduced ones.

use serde_json::{Value, json};

use super::*;
use crate::support::github::Fault;

fn on_schedule(github: &GitHub) -> Job {
    github.job("schedule", &json!({"schedule": "17 5 * * *"}))
}

/// Takes each root with its verdict on hashicorp/tls.
pub(super) fn saved_canary(roots: &[(&str, &str)]) -> Value {
    let upgrade = |(root, verdict): &(&str, &str)| {
        json!({
            "root": root, "provider": "hashicorp/tls", "current": "4.1.0", "locked": false,
            "newest_allowed": "4.2.0", "verdict": verdict, "latest": "4.2.0",
            "latest_verdict": verdict, "findings": [], "latest_findings": [], "notes": [],
        })
    };
    json!({
        "schema": 1, "command": "canary", "verdict": "safe", "source": "registry",
        "upgrades": Value::from_iter(roots.iter().map(upgrade)),
        "together": [], "untested": [], "unreached": [],
    })
}

/// Returns the state of the one issue.
fn publish(github: &GitHub, roots: &[(&str, &str)]) -> Value {
    let breaks = roots.iter().any(|(_, verdict)| *verdict == "breaks");
    on_schedule(github).publish(&[saved_canary(roots)], breaks.into());
    assert_eq!(github.comments(1), [""; 0]);
    only(github.state().issues.clone())["state"].clone()
}

#[test]
fn an_issue_is_opened_edited_closed_and_reopened() {
    let github = GitHub::start();
    github.fail_once("POST .*/issues$", Fault::BadGatewayAfter);
    assert_eq!(publish(&github, &[("prod", "breaks")]), "open");
    assert_eq!(github.labels(1), ["tfsleuth:canary"]);
    github.take_writes();
    publish(&github, &[("prod", "breaks")]);
    assert_eq!(github.take_writes(), [""; 0]);

    publish(&github, &[("prod", "breaks"), ("staging", "breaks")]);
    assert_has(github.issue(1)["body"].as_str().unwrap(), "`staging`");
    assert_eq!(
        publish(&github, &[("prod", "safe"), ("staging", "changes")]),
        "closed"
    );
    assert_eq!(publish(&github, &[("prod", "safe")]), "closed");
    assert_eq!(publish(&github, &[("prod", "breaks")]), "open");
}

#[test]
fn only_a_whole_and_clear_run_closes_an_issue() {
    let github = GitHub::start();
    publish(&github, &[("dev", "breaks"), ("prod", "breaks")]);
    let safe = saved_canary(&[("dev", "safe")]);
    let half = with(safe.clone(), json!({"shard": {"index": 1, "count": 2}}));
    on_schedule(&github).publish(&[half], 3);
    on_schedule(&github).publish(&[with(safe.clone(), json!({"unreached": ["prod"]}))], 3);
    let elsewhere = json!({"ref": "refs/heads/try", "repository": {"default_branch": "main"}});
    github
        .job("workflow_dispatch", &elsewhere)
        .publish(std::slice::from_ref(&safe), 0);
    on_schedule(&github)
        .input("directory", "other")
        .publish(&[safe], 0);
    assert_eq!(publish(&github, &[]), "open");
    assert_eq!(
        publish(&github, &[("dev", "safe"), ("prod", "inconclusive")]),
        "open"
    );
    assert_eq!(
        publish(&github, &[("dev", "inconclusive"), ("prod", "safe")]),
        "closed"
    );
}

#[test]
fn an_issue_closed_by_hand_stays_closed_until_the_break_spreads() {
    let github = GitHub::start();
    publish(&github, &[("dev", "breaks")]);
    github.edit_issue(1, json!({"state": "closed"}));
    assert_eq!(publish(&github, &[("dev", "breaks")]), "closed");
    assert_eq!(
        publish(&github, &[("dev", "breaks"), ("prod", "breaks")]),
        "open"
    );
}

#[test]
fn a_strangers_copy_of_the_issue_is_not_taken_for_it() {
    let (original, github) = (GitHub::start(), GitHub::start());
    publish(&original, &[("dev", "breaks")]);
    github.open_issue("Copy", original.issue(1)["body"].as_str().unwrap());
    on_schedule(&github).publish(&[saved_canary(&[("dev", "breaks")])], 1);
    on_schedule(&github).publish(&[saved_canary(&[("dev", "safe")])], 0);
    assert_eq!(
        [&github.issue(1)["state"], &github.issue(2)["state"]],
        ["open", "closed"]
    );
}

#[test]
fn a_break_in_thousands_of_roots_fits_one_issue() {
    let github = GitHub::start();
    let names: Vec<_> = (0..2_000)
        .map(|index| format!("accounts/production/{index}"))
        .collect();
    let roots: Vec<_> = names.iter().map(|name| (name.as_str(), "breaks")).collect();
    assert_eq!(publish(&github, &roots), "open");
}
