//! One comment and no crash, whatever GitHub and other people do.

use std::time::Instant;

use serde_json::json;

use super::*;
use crate::support::github::{ACTIONS_BOT, Fault};

const CREATE: &str = "POST .*/issues/1/comments";

fn publish(github: &GitHub, verdict: &str) {
    on_issue(github, "opened").publish(&[saved_triage(verdict)], 0);
}

#[test]
fn its_comment_is_found_after_250_others() {
    let github = with_issue();
    for _ in 0..250 {
        github.comment(1, "bystander", "+1");
    }
    publish(&github, "needs-info");
    github.take_writes();
    publish(&github, "not-reproduced");
    assert_has(&only(github.comments_by(ACTIONS_BOT)), "Not reproduced");
    assert!(
        !github
            .take_writes()
            .contains(&"POST issues/1/comments".into())
    );
}

#[test]
fn a_forged_marker_is_left_alone() {
    let github = with_issue();
    publish(&github, "needs-info");
    let forged = only(github.comments(1));
    github.state().comments.clear();
    github.comment(1, "forger", &forged);
    github.comment(1, "other-app[bot]", &forged);
    publish(&github, "not-reproduced");
    assert_eq!(github.comments(1)[..2], [forged.clone(), forged]);
    assert_has(&only(github.comments_by(ACTIONS_BOT)), "Not reproduced");
}

fn assert_one_write_despite(fault: Fault) {
    let github = with_issue();
    github.fail_once(CREATE, fault);
    publish(&github, "needs-info");
    only(github.comments(1));
    let mut writes = github.take_writes();
    writes.retain(|write| write.contains("comments"));
    assert_eq!(writes, ["POST issues/1/comments"]);
}

#[test]
fn a_502_after_a_write_does_not_repeat_it() {
    assert_one_write_despite(Fault::BadGatewayAfter);
}

#[test]
fn a_lost_connection_after_a_write_does_not_repeat_it() {
    assert_one_write_despite(Fault::HangUpAfter);
}

#[test]
#[ignore = "slow"]
fn a_timeout_after_a_write_does_not_repeat_it() {
    assert_one_write_despite(Fault::SilenceAfter);
}

#[test]
fn a_read_or_a_write_that_failed_is_tried_again() {
    let github = with_issue();
    github.fail_once("GET .*/comments", Fault::Refuse(503));
    github.fail_once(CREATE, Fault::Refuse(502));
    publish(&github, "needs-info");
    only(github.comments(1));
}

#[test]
fn two_runs_at_once_leave_one_comment() {
    let github = with_issue();
    github.fail_once(CREATE, Fault::Race);
    publish(&github, "needs-info");
    only(github.comments(1));
}

#[test]
fn a_secondary_rate_limit_is_waited_out() {
    let github = with_issue();
    github.fail_once(CREATE, Fault::RateLimit(2));
    let started = Instant::now();
    publish(&github, "needs-info");
    assert!(started.elapsed().as_secs() >= 2);
    only(github.comments(1));
}

#[test]
fn when_github_stays_away_the_result_is_still_on_the_runner() {
    let github = with_issue();
    github.fail_once(CREATE, Fault::RateLimit(3_600));
    let job = on_issue(&github, "opened").publish(&[saved_regression()], 3);
    assert_has(&job.log, "rate limit lasts another 3600 s");
    assert_has(&job.summary, "Reproduced");
    assert_eq!(job.output("first_bad"), "3.5.0");
}

#[test]
fn a_result_of_a_megabyte_fits_the_comment_and_the_summary() {
    let github = with_issue();
    let long = "a line of the érror\n".repeat(60_000);
    let report = with(
        saved_regression(),
        json!({"reported": long, "observed": long}),
    );
    let job = on_issue(&github, "opened").publish(&[report], 0);
    let comment = only(github.comments(1));
    assert_has(&comment, "Reproduced");
    assert!(comment.len() <= 65_536);
    assert!((comment.len()..1 << 20).contains(&job.summary.len()));
}

#[test]
fn an_equal_comment_is_not_written_again() {
    let github = with_issue();
    publish(&github, "needs-info");
    github.take_writes();
    publish(&github, "needs-info");
    assert_eq!(github.take_writes(), [""; 0]);
}

#[test]
fn workflow_commands_are_paused_for_the_whole_run() {
    let job = on_issue(&with_issue(), "opened").action(0);
    let first = job.log.lines().next().unwrap();
    let key = first.strip_prefix("::stop-commands::").unwrap();
    assert_eq!(job.log.lines().last().unwrap(), format!("::{key}::"));
}

#[test]
fn a_reports_text_becomes_no_command_output_or_marker() {
    let github = with_issue();
    let text =
        "x\n::add-mask::a\n##[set-output name=b]c\nverdict=passed\n<!-- tfsleuth:v1 fixed -->";
    let mut report = with(
        saved_regression(),
        json!({"observed": text, "notes": [text]}),
    );
    report["bisection"]["first_bad"] = json!("3.5.0$(id)");
    report["bisection"]["fixed_in"] = json!(text);
    let job = on_issue(&github, "opened").publish(&[report], 0);
    assert_eq!(job.commands(), [""; 0]);
    assert_eq!(
        Vec::from_iter(job.outputs.keys()),
        ["last_good", "report", "verdict"]
    );
    assert_eq!(only(github.comments(1)).matches("<!-- tfsleuth").count(), 1);

    let refused = with(saved_regression(), json!({"verdict": text}));
    let job = on_issue(&github, "opened").publish(&[refused], 2);
    assert!(only(job.commands()).starts_with("::error title=tfsleuth::"));
}

#[test]
fn an_outage_that_names_its_length_is_waited_out() {
    let github = with_issue();
    github.fail_once(CREATE, Fault::Unavailable(4));
    let started = Instant::now();
    publish(&github, "needs-info");
    assert!(started.elapsed().as_secs() >= 4);
    only(github.comments(1));
}

#[test]
fn labels_lost_to_an_outage_come_with_the_next_event_and_those_that_a_person_removed_do_not() {
    let github = with_issue();
    (0..4).for_each(|_| github.fail_once("POST .*/issues/1/labels", Fault::Refuse(500)));
    on_issue(&github, "opened").action(3);
    assert_eq!((github.comments(1).len(), github.labels(1).len()), (1, 0));
    on_issue(&github, "edited").action(0);
    assert_eq!(github.labels(1), ["tfsleuth:needs-info"]);
    github.set_labels(1, &[]);
    on_issue(&github, "edited").action(0);
    assert_eq!(github.labels(1), [""; 0]);
}

#[test]
fn a_gist_is_read_whole_after_a_401_and_left_out_after_an_outage() {
    const ID: &str = "0123456789abcdef0123";
    let github = GitHub::start();
    github.open_issue(
        "Apply fails",
        &format!("Apply fails. The log: {}/gist/{ID}", github.server_url()),
    );
    let file = |summary: &str| json!({"content": format!("Error: {summary}\n")});
    github.state().gists.insert(
        ID.into(),
        json!({"files": {"a.log": file("First"), "b.log": file("Second")}}),
    );
    let errors = || {
        on_issue(&github, "opened").action(0).report()["reading"]["errors"]
            .as_array()
            .unwrap()
            .len()
    };
    github.fail_once("GET /gists/", Fault::Refuse(401));
    assert_eq!(errors(), 2);
    github.state().gists.clear();
    (0..3).for_each(|_| github.fail_once("GET .*/raw", Fault::Refuse(429)));
    assert_eq!(errors(), 0);
}
