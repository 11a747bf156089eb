//! The canary's issues, and the re-checking of reproduced ones.

use serde_json::{Value, json};

use super::*;
use crate::support::github::{ACTIONS_BOT, Fault};
use crate::support::release::{add_to_mirror, mirror_with};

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

#[test]
fn having_no_root_is_an_error_only_where_the_canary_was_asked_for() {
    let github = GitHub::start();
    let run = |tasks, status| {
        on_schedule(&github)
            .input("on_schedule", tasks)
            .action(status)
    };
    assert_has(only(run("", 0).commands()), "::warning");
    assert_has(&run("canary", 2).log, "no root module");
    assert_eq!(run("recheck", 0).commands(), [""; 0]);
}

fn from_mirror(job: Job, mirror: &tempfile::TempDir) -> Job {
    job.input("source", mirror.path())
        .input("engine_source", "conda-forge")
        .env("TFSLEUTH_FRESH", "false")
}

const CERTIFICATE: &str = r#"
resource "tls_private_key" "key" {
  algorithm = "ED25519"
}

resource "tls_self_signed_cert" "cert" {
  private_key_pem       = tls_private_key.key.private_key_pem
  validity_period_hours = 24
  allowed_uses          = ["server_auth"]

  subject {
    common_name = "example.com"
  }
}
"#;

#[test]
fn three_real_runs_leave_one_issue_and_the_fix_closes_it() {
    let (github, mirror) = (GitHub::start(), mirror_with("tls", &["4.1.0", "4.2.0"]));
    let lock = "provider \"registry.terraform.io/hashicorp/tls\" {\n  version = \"4.1.0\"\n}\n";
    let files = [("main.tf", CERTIFICATE), (".terraform.lock.hcl", lock)];
    let run = |status| {
        from_mirror(on_schedule(&github), &mirror)
            .files(&files)
            .action(status)
    };
    assert_eq!(run(1).output("first_bad"), "4.2.0");
    github.take_writes();
    run(1);
    run(1);
    assert_eq!(github.take_writes(), [""; 0]);
    let issue = only(github.state().issues.clone());
    assert_has(issue["body"].as_str().unwrap(), "tls_self_signed_cert.cert");

    add_to_mirror(mirror.path(), "tls", "4.2.1");
    assert_eq!(run(0).output("verdict"), "safe");
    assert_eq!(only(github.state().issues.clone())["state"], "closed");
    assert_eq!(github.comments(1), [""; 0]);
}

#[test]
fn a_reproduced_issue_gets_one_comment_when_a_release_fixes_it() {
    let (github, mirror) = (GitHub::start(), mirror_with("random", &["3.4.3", "3.5.0"]));
    let (title, body) = example_issue();
    github.open_issue(&title, &body);
    let first = from_mirror(on_issue(&github, "opened"), &mirror).action(0);
    assert_eq!(
        [first.output("first_bad"), first.output("fixed_in")],
        ["3.5.0", ""]
    );
    let runs_again = || {
        let job = from_mirror(on_schedule(&github), &mirror).action(0);
        job.log.contains("Trying issue 1")
    };
    github.take_writes();
    assert!(!runs_again());
    assert_eq!(github.take_writes(), [""; 0]);

    add_to_mirror(mirror.path(), "random", "3.5.1");
    assert!(runs_again());
    assert!(!runs_again());
    let [answer, notice] = github.comments_by(ACTIONS_BOT).try_into().unwrap();
    assert_has(&answer, "fixed in 3.5.1");
    assert_has(&notice, "looks fixed in");
    assert_has(&notice, "3.5.1");
    assert_eq!(github.issue(1)["state"], "open");
}
