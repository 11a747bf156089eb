//! How a check is posted, and where a saved one may go.

use serde_json::{Value, json};

use super::*;
use crate::support::github::{Fault, MAINTAINER, READ_ONLY_TOKEN, REPOSITORY};

const FORK: &str = "stranger/widgets";

fn sha(digit: u8) -> String {
    digit.to_string().repeat(40)
}

/// A new GitHub whose pull request 1 is at commit 1.
fn with_pull_request(from: &str) -> GitHub {
    let github = GitHub::start();
    github.open_pull_request(from, &sha(0), &sha(1));
    github
}

fn on_pull_request(github: &GitHub) -> Job {
    github.job("pull_request", &github.pull_request_event(1))
}

fn after_run(github: &GitHub, event: &str, from: &str, commit: u8) -> Job {
    let run = json!({
        "event": event, "head_sha": sha(commit), "head_branch": "change",
        "head_repository": {"full_name": from}, "pull_requests": [],
    });
    github.job(
        "workflow_run",
        &json!({"action": "completed", "workflow_run": run}),
    )
}

fn saved_check(commit: u8, root: &str, errors: usize) -> Value {
    let error = |line| {
        json!({
            "severity": "error", "step": "apply", "summary": "It broke", "detail": "Badly.",
            "file": format!("{root}/main.tf"), "line": line, "new": true,
        })
    };
    let verdict = if errors == 0 { "passed" } else { "failed" };
    let diagnostics: Value = (1..=errors).map(error).collect();
    json!({
        "schema": 1, "command": "check", "verdict": verdict, "commit": sha(commit),
        "source": "registry", "unaffected": 0,
        "roots": [{"path": root, "verdict": verdict, "depth": "apply", "diagnostics": diagnostics}],
    })
}

fn annotations(github: &GitHub) -> Vec<Value> {
    let run = only(github.state().check_runs.clone());
    run["annotations"].as_array().unwrap().clone()
}

#[test]
fn a_check_leaves_a_comment_a_check_run_and_sarif() {
    let github = with_pull_request(REPOSITORY);
    let job = on_pull_request(&github).publish(&[saved_check(1, "prod", 1)], 1);
    assert_has(&only(github.comments(1)), "It broke");
    let run = only(github.state().check_runs.clone());
    assert_eq!([&run["conclusion"], &run["head_sha"]], ["failure", &sha(1)]);
    let annotation = only(annotations(&github));
    assert_eq!(
        [&annotation["path"], &annotation["annotation_level"]],
        ["prod/main.tf", "failure"]
    );
    assert_has(
        &std::fs::read_to_string(job.output("sarif")).unwrap(),
        "prod/main.tf",
    );
    assert_eq!(job.commands(), [""; 0]);

    on_pull_request(&github).publish(&[saved_check(1, "prod", 0)], 0);
    assert_has(&only(github.comments(1)), "passed");
}

#[test]
fn lost_answers_repeat_neither_the_check_run_nor_its_annotations() {
    let github = with_pull_request(REPOSITORY);
    github.fail_once("POST .*/check-runs", Fault::BadGatewayAfter);
    github.fail_once("PATCH .*/check-runs", Fault::Refuse(502));
    github.fail_once("PATCH .*/check-runs", Fault::BadGatewayAfter);
    on_pull_request(&github).publish(&[saved_check(1, "prod", 120)], 1);
    let lines: Vec<_> = annotations(&github)
        .iter()
        .map(|it| it["start_line"].clone())
        .collect();
    assert_eq!(lines, Vec::from_iter(1..=120));
}

#[test]
fn an_older_commit_never_overwrites_a_newer_one() {
    let github = with_pull_request(REPOSITORY);
    let older = on_pull_request(&github);
    let retry = github.job(
        "issue_comment",
        &github.comment(1, MAINTAINER, "/tfsleuth retry"),
    );
    let head = with(github.issue(1)["head"].clone(), json!({"sha": sha(2)}));
    github.edit_issue(1, json!({"head": head}));
    on_pull_request(&github).publish(&[saved_check(2, "newer", 1)], 1);
    let newer = github.comments(1);
    for job in [
        older,
        retry,
        after_run(&github, "pull_request", REPOSITORY, 1),
    ] {
        job.publish(&[saved_check(1, "older", 0)], 0);
        assert_eq!(github.comments(1), newer);
    }
}

#[test]
fn a_fork_gets_annotations_in_the_log_and_a_comment_from_a_second_workflow() {
    let github = with_pull_request(FORK);
    github.open_pull_request("stranger/other", &sha(0), &sha(1));
    let report = [saved_check(1, "a,line=9::x", 12)];
    let job = on_pull_request(&github)
        .input("github_token", READ_ONLY_TOKEN)
        .publish(&report, 1);
    let mut errors = job.commands();
    errors.retain(|command| command.starts_with("::error"));
    assert_eq!(errors.len(), 10);
    assert_eq!(
        errors[0],
        "::error file=a%2Cline=9%3A%3Ax/main.tf,line=1,title=It broke::Badly."
    );
    assert_has(&job.summary, "It broke");
    assert_eq!(github.comments(1), [""; 0]);

    after_run(&github, "pull_request", FORK, 1).publish(&report, 1);
    assert_has(&only(github.comments(1)), "It broke");
    assert_eq!(github.comments(2), [""; 0]);
}

#[test]
fn a_saved_report_cannot_choose_where_it_goes() {
    let github = with_pull_request(FORK);
    github.open_pull_request(REPOSITORY, &sha(0), &sha(2));
    let canary = super::canary::saved_canary(&[("prod", "breaks")]);
    for report in [saved_check(2, "prod", 0), saved_regression(), canary] {
        let job = after_run(&github, "pull_request", FORK, 1).publish(&[report], 2);
        assert!(job.outputs.is_empty());
    }
    after_run(&github, "push", FORK, 1).publish(&[saved_check(1, "prod", 0)], 2);
    assert_eq!(github.take_writes(), [""; 0]);

    let aimed = with(
        saved_check(1, "prod", 0),
        json!({"number": 2, "pull_request": 2}),
    );
    after_run(&github, "pull_request", FORK, 1).publish(&[aimed], 0);
    assert_eq!(
        github.take_writes(),
        ["POST check-runs", "POST issues/1/comments"]
    );
}

#[test]
fn a_report_may_name_the_test_merge() {
    let github = with_pull_request(FORK);
    let report = [saved_check(7, "prod", 0)];
    on_pull_request(&github).publish(&report, 2);
    on_pull_request(&github)
        .env("GITHUB_SHA", sha(7))
        .publish(&report, 0);
    let merge = json!({"parents": [{"sha": sha(0)}, {"sha": sha(1)}]});
    github.state().commits.insert(sha(7), merge);
    after_run(&github, "pull_request", FORK, 1).publish(&report, 0);
    only(github.comments(1));
    assert_eq!(github.state().check_runs[1]["head_sha"], sha(1));
}

#[test]
fn shards_make_one_comment_and_only_when_all_are_there() {
    let github = with_pull_request(REPOSITORY);
    let shard = |index, root, errors| {
        with(
            saved_check(1, root, errors),
            json!({"shard": {"index": index, "count": 2}}),
        )
    };
    let (first, second) = (shard(1, "dev", 0), shard(2, "prod", 1));
    let mut unreached = second.clone();
    unreached["roots"][0]["unreached"] = json!(true);
    assert_has(
        &on_pull_request(&github)
            .publish(std::slice::from_ref(&first), 3)
            .log,
        "2/2",
    );
    on_pull_request(&github).publish(&[first.clone(), unreached], 3);
    on_pull_request(&github).publish(&[first.clone(), saved_regression()], 2);
    assert_eq!(github.take_writes(), [""; 0]);
    let job = on_pull_request(&github).publish(&[first, second], 1);
    assert_eq!(job.report()["roots"].as_array().unwrap().len(), 2);
    only(github.comments(1));
}

#[test]
fn each_directory_has_its_own_comment_and_an_idle_one_has_none() {
    let github = with_pull_request(REPOSITORY);
    let publish = |directory, report| {
        on_pull_request(&github)
            .input("directory", directory)
            .publish(&[report], 0);
        github.comments(1).len()
    };
    let idle = with(saved_check(1, "", 0), json!({"roots": []}));
    assert_eq!(publish("a", idle.clone()), 0);
    assert_eq!(publish("a", saved_check(1, "a", 0)), 1);
    assert_eq!(publish("b", saved_check(1, "b", 0)), 2);
    assert_eq!(publish("./a/", idle), 2);
    assert_has(&github.comments(1)[0], "no root is affected");
}
