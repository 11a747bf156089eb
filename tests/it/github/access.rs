//! Tokens, Apps, inputs, and where a token may go.

use serde_json::json;

use super::*;
use crate::support::github::{
    APP_BOT, APP_ID, Fault, MAINTAINER, MINTED_TOKEN, PERSONAL_TOKEN, READ_ONLY_TOKEN, REPORTER,
    REPOSITORY, TOKEN,
};
use crate::support::{finished, report_of, tfsleuth};

#[test]
fn an_app_renews_its_expired_token_and_keeps_one_comment() {
    let github = with_issue();
    let key = github.install_app();
    github.fail_once("POST .*/comments", Fault::ExpireAppTokens);
    let saved = [
        key.clone(),
        key.replace('\n', "\\n"),
        key.replace('\n', "\r\n"),
    ];
    for key in &saved {
        on_issue(&github, "opened")
            .input("app_id", APP_ID.to_string())
            .input("app_private_key", key)
            .publish(&[saved_regression()], 0);
    }
    assert_eq!(only(github.comments(1)), only(github.comments_by(APP_BOT)));
    let state = github.state();
    assert_eq!(state.app_tokens_minted, saved.len() + 1);
    let minted = state
        .requests
        .iter()
        .find(|it| it.path.ends_with("access_tokens"));
    assert_eq!(minted.unwrap().body["repositories"], json!(["widgets"]));
}

#[test]
fn any_kind_of_token_finds_its_own_comment() {
    for (token, author) in [(PERSONAL_TOKEN, MAINTAINER), (MINTED_TOKEN, APP_BOT)] {
        let github = with_issue();
        for verdict in ["needs-info", "not-reproduced"] {
            let job = on_issue(&github, "opened").input("github_token", token);
            job.publish(&[saved_triage(verdict)], 0);
        }
        assert_has(&only(github.comments_by(author)), "Not reproduced");
    }
}

#[test]
fn with_a_read_only_token_the_verdict_stands() {
    let github = with_issue();
    let job = on_issue(&github, "opened")
        .input("github_token", READ_ONLY_TOKEN)
        .action(0);
    assert_eq!(job.output("verdict"), "needs-info");
    assert_has(&job.summary, "More information is needed");
    assert_has(only(job.commands()), "needs `issues: write`");
    assert_eq!(github.comments(1), [""; 0]);
}

#[test]
fn one_job_can_run_and_another_post() {
    let github = with_issue();
    let first = on_issue(&github, "opened").input("post", "False").action(0);
    assert_eq!(github.take_writes(), [""; 0]);
    let saved = first.report().to_string();
    on_issue(&github, "opened")
        .files(&[("saved/a/report.json", &saved), ("saved/notes.txt", "")])
        .input("reports", "saved\r\n")
        .action(0);
    assert_has(&only(github.comments(1)), "More information is needed");
    assert!(on_issue(&github, "edited").action(0).outputs.is_empty());
}

#[test]
fn a_bad_input_is_named_and_no_secret_is_shown() {
    let github = with_issue();
    for (name, value, said) in [
        ("shard", "3/2", "INPUT_SHARD"),
        ("post", "perhaps", "INPUT_POST"),
        ("on_schedule", "daily", "expected both, canary or recheck"),
        ("jobs", "many", "INPUT_JOBS"),
        ("directory", "../elsewhere", "outside the workspace"),
        ("github_token", "", "no token"),
        ("github_token", "hush\nhush", "no token has"),
        ("app_private_key", "hush", "needs app_id"),
    ] {
        let job = on_issue(&github, "opened").input(name, value).action(2);
        assert_has(&job.log, said);
        assert!(!job.log.contains("hush"));
    }
    let job = on_issue(&github, "opened")
        .input("app_id", "1")
        .input("app_private_key", "hush");
    assert_has(&job.action(2).log, "not an RSA private key");
    let outside = finished(tfsleuth().arg("action"), 2);
    assert_has(
        &String::from_utf8_lossy(&outside.stderr),
        "GITHUB_EVENT_NAME is not set",
    );
}

fn triage_url(github: &GitHub, home: &GitHub) -> std::process::Command {
    let mut command = tfsleuth();
    let url = format!("{}/{REPOSITORY}/issues/1", github.server_url());
    command.args(["triage", "--no-run", &url]);
    command
        .env("GITHUB_TOKEN", TOKEN)
        .env("GITHUB_API_URL", home.api_url());
    command
}

fn was_sent_a_token(github: &GitHub, under: &str) -> bool {
    let mut requests = github.state().requests.clone();
    requests.retain(|request| request.path.starts_with(under));
    assert!(!requests.is_empty());
    requests.iter().any(|request| request.token.is_some())
}

#[test]
fn triage_reads_an_issue_with_its_later_comments_and_gists() {
    let (github, elsewhere) = (GitHub::start(), GitHub::start());
    let (id, server) = ("5".repeat(32), github.server_url());
    github.open_issue("Apply fails", &format!("See {server}/gist/ann/{id}."));
    github.comment(1, REPORTER, "```\nTerraform v1.9.8\n```");
    github.comment(1, "bystander", "```\nError: Another matter\n```");
    let raw = format!("/gist/ann/{id}/raw/log.txt");
    let files = json!({
        "main.tf": {"content": "resource \"random_pet\" \"a\" {}\r\n"},
        "log.txt": {"content": "Err", "truncated": true, "raw_url": format!("{server}{raw}")},
        "far.txt": {"truncated": true, "raw_url": elsewhere.server_url() + "/gist/x"},
    });
    github.state().gists.insert(id, json!({"files": files}));
    github
        .state()
        .downloads
        .insert(raw, "Error: From the gist\n".into());

    let reading = &report_of(&mut triage_url(&github, &github), 0)["reading"];
    assert_eq!(reading["engine_version"], "1.9.8");
    assert_eq!(reading["resource_types"], json!(["random_pet"]));
    assert_eq!(
        only(reading["errors"].as_array().unwrap().clone())["summary"],
        "From the gist"
    );
    assert!(was_sent_a_token(&github, "/repos/"));
    assert!(!was_sent_a_token(&github, "/gist/"));
    assert!(elsewhere.state().requests.is_empty());
}

#[test]
fn a_gist_is_read_raw_when_the_api_is_closed_and_passed_over_when_gone() {
    let github = GitHub::start();
    let [kept, gone] = ["5", "6"].map(|digit| format!("/gist/ann/{}", digit.repeat(32)));
    github.open_issue(
        "Apply fails",
        &format!("{0}{gone} {0}{kept}", github.server_url()),
    );
    github
        .state()
        .downloads
        .insert(format!("{kept}/raw"), "Error: From the gist\n".into());
    let report = report_of(&mut triage_url(&github, &github), 0);
    assert_eq!(report["reading"]["errors"][0]["summary"], "From the gist");
}

#[test]
fn the_token_goes_to_no_other_server() {
    let (home, other) = (with_issue(), with_issue());
    finished(&mut triage_url(&other, &home), 0);
    let moved = format!("{}/repos/{REPOSITORY}/issues/1", other.api_url());
    home.fail_once("GET .*/issues/1$", Fault::Redirect(moved));
    finished(&mut triage_url(&home, &home), 0);
    assert_eq!(other.state().requests.len(), 3);
    assert!(!was_sent_a_token(&other, "/"));
}

#[test]
fn an_issue_that_is_not_there_is_bad_input() {
    let github = GitHub::start();
    let output = finished(&mut triage_url(&github, &github), 2);
    assert_has(
        &String::from_utf8_lossy(&output.stderr),
        "there is no issue at",
    );
}
