//! What each event on an issue leads to.

use serde_json::{Value, json};

use super::*;
use crate::support::github::{ACTIONS_BOT, Finished, MAINTAINER, REPORTER};
use crate::support::report::{HASH_ERROR, bug_report};

fn on_comment(github: &GitHub, author: &str, body: &str, status: i32) -> Finished {
    github
        .job("issue_comment", &github.comment(1, author, body))
        .action(status)
}

fn ran(job: &Finished) -> bool {
    !job.outputs.is_empty()
}

#[test]
fn a_real_report_gets_one_comment_with_the_answer() {
    let github = GitHub::start();
    let (title, body) = example_issue();
    github.open_issue(&title, &body);
    for _ in 0..2 {
        let job = on_issue(&github, "opened")
            .env("TFSLEUTH_FRESH", "false")
            .action(0);
        let outputs =
            ["verdict", "last_good", "first_bad", "fixed_in"].map(|name| job.output(name));
        assert_eq!(outputs, ["reproduced", "3.4.3", "3.5.0", "3.5.1"]);
        assert_eq!(job.report()["bisection"]["subject"], "hashicorp/random");
        assert_has(
            &only(github.comments(1)),
            "Last good 3.4.3, first bad 3.5.0, fixed in 3.5.1",
        );
        assert_eq!(
            github.labels(1),
            ["tfsleuth:regression", "tfsleuth:reproduced"]
        );
        assert_eq!(github.issue(1)["state"], "open");
    }
}

#[test]
fn an_issue_that_names_no_release_is_tried_on_that_of_its_day() {
    let github = GitHub::start();
    let configuration = "resource \"random_password\" \"key\" {\n  length = 96\n}\n";
    github.open_issue(
        "Apply fails",
        &bug_report("random", "", configuration, HASH_ERROR),
    );
    github.edit_issue(1, json!({"created_at": "2023-04-12T12:00:00Z"}));
    let job = on_issue(&github, "opened").action(0);
    assert_eq!(job.report()["bisection"]["reported"], "3.5.0");
}

#[test]
fn an_issue_may_use_only_allowed_providers_and_the_repositorys_own() {
    let github = GitHub::start();
    let config = "```hcl\nterraform {\n  required_providers {\n    gear = {\n      \
        source = \"octo/gear\"\n      version = \"1.0.0\"\n    }\n  }\n}\n\n\
        resource \"gear_box\" \"a\" {}\n```\n\n```\nError: It jams\n\n  with gear_box.a,\n```";
    github.open_issue("Apply fails", config);
    let is_refused = |repository: &str| {
        let job = on_issue(&github, "opened")
            .env("GITHUB_REPOSITORY", repository)
            .action(0);
        assert_eq!(job.output("verdict"), "cannot-run");
        job.summary.contains("allow")
    };
    assert!(is_refused("octo/widgets"));
    assert!(!is_refused("octo/terraform-provider-gear"));
}

#[test]
fn only_an_edit_that_matters_runs_again() {
    let github = with_issue();
    assert!(ran(&on_issue(&github, "opened").action(0)));
    let edit = |body: String| {
        github.edit_issue(1, json!({"title": "Apply still fails", "body": body}));
        ran(&on_issue(&github, "edited").action(0))
    };
    assert!(!edit(
        format!("Hello.\n\n{INCOMPLETE_REPORT}\nThanks!").replace('\n', "\r\n")
    ));
    assert!(!ran(&on_issue(&github, "labeled").action(0)));
    assert!(edit(INCOMPLETE_REPORT.replace("3.5.0", "3.4.3")));
    assert!(ran(&on_issue(&github, "reopened").action(0)));
    assert!(!ran(&on_issue(&github, "assigned").action(0)));
    only(github.comments(1));
}

#[test]
fn an_old_event_answers_the_issue_as_it_is_now() {
    let github = with_issue();
    let old = on_issue(&github, "opened");
    github.edit_issue(
        1,
        json!({"body": INCOMPLETE_REPORT.replace("3.5.0", "3.4.3")}),
    );
    assert_eq!(
        old.action(0).report()["reading"]["providers"]["hashicorp/random"],
        "3.4.3"
    );
}

#[test]
fn a_slow_run_does_not_overwrite_the_answer_to_a_later_edit() {
    let github = with_issue();
    let slow = on_issue(&github, "opened");
    github.edit_issue(
        1,
        json!({"body": INCOMPLETE_REPORT.replace("3.5.0", "3.4.3")}),
    );
    on_issue(&github, "edited").publish(&[saved_triage("not-reproduced")], 0);
    slow.publish(&[saved_regression()], 0);
    assert_has(&only(github.comments(1)), "Not reproduced");
}

#[test]
fn a_comment_made_during_a_run_is_not_taken_as_answered() {
    let github = with_issue();
    let first = on_issue(&github, "opened");
    let later = github.comment(1, REPORTER, "```\nError: Something else\n```");
    first.publish(&[saved_triage("needs-info")], 0);
    assert!(ran(&github.job("issue_comment", &later).action(0)));
}

#[test]
fn what_is_not_a_bug_report_gets_no_comment() {
    for body in [
        Value::Null,
        json!("Please add support for passphrases. It would be nice."),
    ] {
        let github = with_issue();
        github.edit_issue(
            1,
            json!({"title": "Feature request: passphrases", "body": body}),
        );
        let job = on_issue(&github, "opened").action(0);
        assert_eq!(job.output("verdict"), "not-a-bug-report");
        assert_eq!(github.take_writes(), [""; 0]);
    }
}

#[test]
fn an_issue_past_the_size_limit_is_refused() {
    let limit = [("tfsleuth.toml", "[limits]\nreport_size = \"100B\"")];
    let github = with_issue();
    let job = on_issue(&github, "opened").files(&limit).action(2);
    assert_has(&job.log, "larger than limits.report_size");
}

#[test]
fn a_null_body_with_a_saved_result_gets_one_comment() {
    let github = with_issue();
    github.edit_issue(1, json!({"body": null}));
    on_issue(&github, "opened").publish(&[saved_triage("needs-info")], 0);
    only(github.comments(1));
}

#[test]
fn labels_follow_the_verdict_under_the_names_set() {
    let github = with_issue();
    github.set_labels(1, &["bug"]);
    let names = "[github.labels]\nregression = \"kind/régression ?\"\nreproduced = \"\"";
    let publish = |report| {
        let job = on_issue(&github, "opened").files(&[("tfsleuth.toml", names)]);
        job.publish(&[report], 0);
        github.labels(1)
    };
    let crash = with(saved_regression(), json!({"crash": true}));
    assert_eq!(
        publish(crash),
        ["bug", "kind/régression ?", "tfsleuth:crash"]
    );
    assert_eq!(
        github.state().labels,
        ["kind/régression ?", "tfsleuth:crash"]
    );
    assert_eq!(
        publish(saved_triage("needs-info")),
        ["bug", "tfsleuth:needs-info"]
    );
    assert_eq!(publish(saved_triage("not-a-bug-report")), ["bug"]);
}

#[test]
fn a_required_label_holds_back_everything_but_commands() {
    let github = with_issue();
    let gate = [("tfsleuth.toml", "[github]\nrequire_label = \"Triage\"")];
    assert!(!ran(&on_issue(&github, "opened").files(&gate).action(0)));
    github.set_labels(1, &["triage"]);
    assert!(ran(&on_issue(&github, "labeled").files(&gate).action(0)));
    github.set_labels(1, &[]);
    let command = github.comment(1, MAINTAINER, "/tfsleuth retry");
    assert!(ran(&github
        .job("issue_comment", &command)
        .files(&gate)
        .action(0)));
}

#[test]
fn the_reporters_later_comment_joins_the_report() {
    let github = with_issue();
    on_issue(&github, "opened").action(0);
    let more = "Also:\n\n```\nError: Provider produced inconsistent final plan\n```";
    assert!(!ran(&on_comment(&github, "bystander", more, 0)));
    assert!(!ran(&on_comment(&github, REPORTER, "Any news?", 0)));
    let report = on_comment(&github, REPORTER, more, 0).report();
    assert_eq!(report["reading"]["errors"].as_array().unwrap().len(), 2);
    only(github.comments_by(ACTIONS_BOT));
}

#[test]
fn only_a_maintainers_new_comment_is_a_command() {
    let github = with_issue();
    on_issue(&github, "opened").action(0);
    github.take_writes();
    assert!(!ran(&on_comment(
        &github,
        "bystander",
        "/tfsleuth retry",
        0
    )));
    assert!(!ran(&on_comment(&github, REPORTER, "/tfsleuth retry", 0)));
    assert!(!ran(&on_comment(
        &github,
        ACTIONS_BOT,
        "/tfsleuth retry",
        0
    )));
    assert!(!ran(&on_comment(
        &github,
        MAINTAINER,
        "> /tfsleuth retry",
        0
    )));
    let command = github.comment(1, MAINTAINER, "/tfsleuth retry");
    let edited = with(command.clone(), json!({"action": "edited"}));
    assert!(!ran(&github.job("issue_comment", &edited).action(0)));
    assert_eq!(github.take_writes(), [""; 0]);

    assert!(ran(&github.job("issue_comment", &command).action(0)));
    let id = command["comment"]["id"].as_u64().unwrap();
    assert_eq!(github.state().reactions, [(id, "eyes".to_owned())]);
}

#[test]
fn the_options_of_bisect_are_kept_for_later_runs() {
    let github = with_issue();
    on_comment(&github, MAINTAINER, "/tfsleuth bisect --good 3.4.3", 0);
    on_comment(&github, MAINTAINER, "/tfsleuth retry", 0);
    assert_has(&only(github.comments_by(ACTIONS_BOT)), r#"good","3.4.3"]"#);
    on_comment(&github, MAINTAINER, "/tfsleuth bisect", 0);
    assert!(!only(github.comments_by(ACTIONS_BOT)).contains("3.4.3"));
}

#[test]
fn a_wrong_command_gets_one_reply_that_says_why() {
    let github = with_issue();
    let event = github.comment(1, MAINTAINER, "/tfsleuth bisect --then some/folder");
    for _ in 0..2 {
        assert!(!ran(&github.job("issue_comment", &event).action(2)));
    }
    assert_has(&only(github.comments_by(ACTIONS_BOT)), "--then");
}
