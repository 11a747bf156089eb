//! A provider's own repository: pull requests that fix issues, and its commits.

use serde_json::json;
use tempfile::TempDir;

use super::pull_requests::{Change, FORK, MERGE};
use super::{assert_has, example_issue, only};
use crate::release_check::{CERTIFICATE, page};
use crate::support::github::{
    ACTIONS_BOT, GitHub, Job, MAINTAINER, READ_ONLY_TOKEN, REPOSITORY, TOKEN,
};
use crate::support::history::{BUILD, commit_named, git, write_history};
use crate::support::release::{mirror_with, provider_executable};

/// Pull request 1 says that it fixes issue 2.
fn fixing(from: &str) -> Change {
    let change = Change::new(from, &[("main.go", "old")], &[("main.go", "new")]);
    let (title, body) = example_issue();
    change.github.open_issue(&title, &body);
    change.github.edit_issue(1, json!({"body": "Fixes #2"}));
    change
}

fn with_build(change: &Change, version: &str) -> Job {
    let build = format!(
        "hashicorp/random={}",
        provider_executable("random", version).display()
    );
    change
        .on("pull_request", MERGE)
        .input("provider_binary", build)
}

#[test]
fn a_build_that_does_not_fix_its_issue_fails_and_one_that_does_says_so_in_the_same_comment() {
    let change = fixing(REPOSITORY);
    assert_eq!(
        with_build(&change, "3.5.0").action(1).output("verdict"),
        "still-fails"
    );
    assert_has(&only(change.github.comments(1)), "Does not fix #2");
    with_build(&change, "3.5.1").action(0);
    assert_has(
        &only(change.github.comments(1)),
        "Fixes #2: fails on 3.5.0, passes with this build",
    );
    assert_eq!(change.conclusions(), ["failure", "success"]);
}

#[test]
fn a_forks_result_is_posted_by_a_later_job() {
    let change = fixing(FORK);
    let report = with_build(&change, "3.5.1")
        .input("github_token", READ_ONLY_TOKEN)
        .input("post", "false")
        .action(0)
        .report();
    assert_eq!(change.github.comments(1), [""; 0]);
    let run = json!({"event": "pull_request", "head_sha": report["commit"], "head_branch": "change", "head_repository": {"full_name": FORK}});
    change
        .github
        .job("workflow_run", &json!({"workflow_run": run}))
        .publish(&[report], 0);
    assert_has(&only(change.github.comments(1)), "Fixes #2");
}

#[test]
fn the_commits_are_built_in_a_step_with_no_token_and_an_unreleased_fix_is_named() {
    let (github, (title, body)) = (GitHub::start(), example_issue());
    github.open_issue(&title, &body);
    let (repository, scratch, mirror) = (
        TempDir::new().unwrap(),
        TempDir::new().unwrap(),
        mirror_with("random", &["3.4.3", "3.5.0"]),
    );
    write_history(
        repository.path(),
        "start=3.4.3 v3.4.3 cause=3.5.0 a v3.5.0 fix=3.5.1 b",
    );
    let seen = scratch.path().join("variables");
    let event = github.comment(1, MAINTAINER, "/tfsleuth bisect --commits");
    let step = || {
        let job = github
            .job("issue_comment", &event)
            .env("GITHUB_WORKSPACE", repository.path())
            .env("TFSLEUTH_FRESH", "false");
        job.input("source", mirror.path())
            .input("engine_source", "conda-forge")
            .input("build", format!("env >>{}; {BUILD}", seen.display()))
    };

    let first = step().action(0);
    let building = || {
        step()
            .input("handover", first.output("handover"))
            .input("post", "false")
            .env("GH_TOKEN", TOKEN)
    };
    assert_has(&building().action(2).log, "must not be given a token");
    assert!(!seen.exists());
    let second = building().input("github_token", "").action(0);
    assert!(!std::fs::read_to_string(&seen).unwrap().contains(TOKEN));
    assert_eq!(
        ["first_bad_commit", "fixed_in_commit"].map(|it| second.output(it)),
        ["cause", "fix"].map(|it| commit_named(repository.path(), it))
    );

    step().input("reports", second.output("report")).action(0);
    let comment = only(github.comments_by(ACTIONS_BOT));
    assert_has(
        &comment,
        &format!("/commit/{}", second.output("first_bad_commit")),
    );
    assert_has(&comment, "has a fix that is not released yet");
}

#[test]
fn a_comment_cannot_name_a_build_command() {
    let github = super::with_issue();
    github
        .job(
            "issue_comment",
            &github.comment(1, MAINTAINER, "/tfsleuth bisect --commits --build true"),
        )
        .action(2);
    assert_has(
        &only(github.comments_by(ACTIONS_BOT)),
        "unexpected argument '--build'",
    );
}

#[test]
fn a_push_fills_the_cache_with_what_the_roots_need() {
    let (github, cache, mirror) = (
        GitHub::start(),
        TempDir::new().unwrap(),
        mirror_with("random", &["3.5.1"]),
    );
    let job = github
        .job("push", &json!({}))
        .files(&[("main.tf", "resource \"random_pet\" \"a\" {}\n")]);
    job.input("source", mirror.path())
        .input("engine_source", "conda-forge")
        .input("cache_dir", cache.path())
        .action(0);
    assert_eq!(
        cache
            .path()
            .join("store-v1/entries")
            .read_dir()
            .unwrap()
            .count(),
        2
    );
}

/// The base is tls 4.1.0, with its pages.
fn after_a_release(from: &str, head: &[(&str, &str)]) -> Change {
    let pages = [
        page(&[CERTIFICATE]),
        page(&[&CERTIFICATE.replace("240", "24")]),
    ];
    let change = Change::new(
        from,
        &[("docs/a.md", &pages[0]), ("docs/b.md", &pages[1])],
        head,
    );
    git(&change.origin(), "tag -a -m release v4.1.0 main");
    change
}

fn release_check(change: &Change, version: &str) -> Job {
    let build = provider_executable("tls", version);
    (change.on("pull_request", MERGE))
        .input("release_check", "4.1.0")
        .input(
            "provider_binary",
            format!("hashicorp/tls={}", build.display()),
        )
}

#[test]
fn a_release_check_keeps_one_comment_and_its_shards_are_posted_as_one() {
    let change = after_a_release(REPOSITORY, &[("docs/a.md", "")]);
    let shards = ["1/2", "2/2"].map(|it| {
        release_check(&change, "4.2.0")
            .input("shard", it)
            .action(1)
            .report()
    });
    assert_eq!(change.github.comments(1), [""; 0]);
    change.on("pull_request", MERGE).publish(&shards, 1);
    let comment = only(change.github.comments(1));
    assert_has(
        &comment,
        "4.1.0 to this build breaks `tls_self_signed_cert`",
    );
    assert_has(&comment, "2 of 2 examples ran");
    assert_eq!(
        release_check(&change, "4.2.1").action(0).output("verdict"),
        "safe"
    );
    assert_has(&only(change.github.comments(1)), "is safe");
    assert_eq!(change.conclusions(), ["failure", "success"]);
}

#[test]
fn only_the_repositorys_own_pull_request_can_accept_its_break() {
    let accepting = [(
        "tfsleuth.toml",
        "[release_check.accept]\n\"5.0.0\" = [\"*\"]\n",
    )];
    for (from, status) in [(FORK, 1), (REPOSITORY, 0)] {
        release_check(&after_a_release(from, &accepting), "4.2.0").action(status);
    }
}

#[test]
fn a_corpus_cannot_lead_out_of_the_repository() {
    let change = after_a_release(FORK, &[]);
    let job = release_check(&change, "4.2.0").input("corpus", "..");
    assert_has(&job.action(2).log, ".. is not in the repository");
}
