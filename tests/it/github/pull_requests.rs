//! `action` on git repositories, with real providers.

use std::path::{Path, PathBuf};

use serde_json::json;
use tempfile::TempDir;

use super::*;
use crate::support::github::{ACTIONS_BOT, Fault, MAINTAINER, REPOSITORY};
use crate::support::history::git;
use crate::support::write_files;

pub(super) const FORK: &str = "stranger/widgets";
pub(super) const MERGE: &str = "refs/pull/1/merge";
const STRICT: (&str, &str) = ("tfsleuth.toml", "[check]\ndeletions = \"fail\"\n");
const IGNORING: (&str, &str) = ("tfsleuth.toml", "[[roots]]\npath = \".\"\nignore = true\n");

/// Pull request 1, and the server that git fetches it from.
pub(super) struct Change {
    pub(super) github: GitHub,
    server: TempDir,
}

fn pet(name: &str) -> String {
    let providers = "terraform {\n  required_providers {\n    random = {\n      \
        source  = \"hashicorp/random\"\n      version = \"3.6.0\"\n    }\n  }\n}";
    format!("{providers}\n\nresource \"random_pet\" \"{name}\" {{}}\n")
}

impl Change {
    pub(super) fn new(from: &str, base: &[(&str, &str)], head: &[(&str, &str)]) -> Self {
        Self::made_by(from, base, |origin| write_files(origin, head))
    }

    fn made_by(from: &str, base: &[(&str, &str)], edit: impl FnOnce(&Path)) -> Self {
        let (github, server) = (GitHub::start(), TempDir::new().unwrap());
        let change = Self { github, server };
        let origin = change.origin();
        let commit = || {
            git(&origin, "add --all");
            git(&origin, "commit --allow-empty -m change");
            git(&origin, "rev-parse HEAD")
        };
        std::fs::create_dir_all(&origin).unwrap();
        git(&origin, "init --initial-branch main");
        write_files(&origin, base);
        let base = commit();
        git(&origin, "checkout -b change");
        edit(&origin);
        let head = commit();
        git(&origin, "checkout --detach main");
        git(&origin, "merge --no-ff -m merge change");
        git(&origin, &format!("update-ref {MERGE} HEAD"));
        change.github.open_pull_request(from, &base, &head);
        change
    }

    /// A further commit on the pull request.
    fn push(&self, files: &[(&str, &str)]) {
        let origin = self.origin();
        git(&origin, "checkout change");
        write_files(&origin, files);
        for step in [
            "add --all",
            "commit -m more",
            "checkout --detach main",
            "merge --no-ff -m merge change",
        ] {
            git(&origin, step);
        }
        git(&origin, &format!("update-ref {MERGE} HEAD"));
        let mut head = self.github.issue(1)["head"].clone();
        head["sha"] = git(&origin, "rev-parse change").into();
        self.github.edit_issue(1, json!({"head": head}));
    }

    /// The job that adding the label starts.
    fn labeled(&self, label: &str) -> Job {
        self.github.set_labels(1, &[label]);
        let mut event = self.github.pull_request_event(1);
        event["action"] = "labeled".into();
        event["label"] = json!({"name": label});
        event["sender"] = json!({"login": MAINTAINER});
        self.job("pull_request", &event, MERGE)
    }

    pub(super) fn origin(&self) -> PathBuf {
        self.server.path().join(format!("{REPOSITORY}.git"))
    }

    /// A job that has checked out one commit, as actions/checkout does.
    fn job(&self, event: &str, payload: &Value, checked_out: &str) -> Job {
        let server = format!("file://{}", self.server.path().display());
        let job = self
            .github
            .job(event, payload)
            .env("GITHUB_SERVER_URL", &server);
        let fetch = format!("fetch --depth=1 {server}/{REPOSITORY}.git {checked_out}");
        for step in ["init", &fetch, "checkout FETCH_HEAD"] {
            git(&job.workspace(), step);
        }
        job.env("TFSLEUTH_FRESH", "false")
    }

    pub(super) fn on(&self, event: &str, checked_out: &str) -> Job {
        self.job(event, &self.github.pull_request_event(1), checked_out)
    }

    pub(super) fn conclusions(&self) -> Vec<Value> {
        let runs = self.github.state().check_runs.clone();
        runs.iter().map(|run| run["conclusion"].clone()).collect()
    }
}

#[test]
fn a_deletion_fails_until_its_label_accepts_it() {
    let change = Change::new(
        REPOSITORY,
        &[("main.tf", &pet("old")), STRICT],
        &[("main.tf", &pet("new")), IGNORING],
    );
    let github = &change.github;
    let job = change.on("pull_request", MERGE).action(1);
    assert_eq!(job.report()["commit"], github.issue(1)["head"]["sha"]);
    assert_has(&only(github.comments(1)), "random_pet.old");

    let rerun = change.on("pull_request", MERGE);
    github.set_labels(1, &["tfsleuth:accept-deletions"]);
    assert_eq!(rerun.action(0).output("verdict"), "passed");
    assert_has(&only(github.comments(1)), "passed");

    let [base, head] =
        ["main", MERGE].map(|name| git(&change.origin(), &format!("rev-parse {name}")));
    let queue = format!("refs/heads/gh-readonly-queue/main/pr-1-{base}");
    let group = json!({"merge_group": {"base_sha": base, "head_sha": head, "head_ref": queue}});
    github.take_writes();
    change.job("merge_group", &group, MERGE).action(0);
    assert_eq!(github.take_writes(), ["POST check-runs"]);
    assert_eq!(change.conclusions(), ["failure", "neutral", "neutral"]);
}

#[test]
fn a_label_accepts_what_was_shown_and_nothing_later() {
    // Removing a block deletes it, and no longer ignoring its input is a doubt.
    let ignoring = "lifecycle {\n    ignore_changes = [input]\n  }";
    let block = |name: &str, inside: &str| {
        format!("resource \"terraform_data\" \"{name}\" {{\n  {inside}\n}}\n")
    };
    for gate in ["deletions", "inconclusive"] {
        let edited = |name| {
            if gate == "deletions" {
                "\n".to_owned()
            } else {
                block(name, "")
            }
        };
        let settings = format!("[[roots]]\npath = \".\"\n{gate} = \"fail\"\n");
        let change = Change::new(
            REPOSITORY,
            &[
                ("scratch.tf", &block("scratch", ignoring)),
                ("database.tf", &block("database", ignoring)),
                ("tfsleuth.toml", &settings),
            ],
            &[("scratch.tf", &edited("scratch"))],
        );
        let (label, comment) = (format!("tfsleuth:accept-{gate}"), || {
            only(change.github.comments(1))
        });
        let check = |status| change.on("pull_request", MERGE).action(status);
        check(1);
        change.labeled(&label).action(0);
        assert_has(&comment(), &format!("Accepted by `{MAINTAINER}`"));

        change.push(&[("site.tf", &block("site", ""))]);
        check(0);
        assert_has(&comment(), &format!("Accepted by `{MAINTAINER}`"));

        change.push(&[("database.tf", &edited("database"))]);
        let objections = check(1).report()["objections"].clone();
        let accepted = |name: &str| {
            let mut all = objections.as_array().unwrap().iter();
            all.find(|it| it["subject"].as_str().unwrap().ends_with(name))
                .unwrap()["accepted"]
                == true
        };
        assert!(accepted("scratch") && !accepted("database"));
        assert_has(&comment(), "not shown when the label was added");
        check(1);
        change.labeled(&label).action(0);

        change.github.set_labels(1, &[]);
        check(1);
        assert!(!comment().contains("Accepted by"));
    }
}

#[test]
fn the_change_is_checked_whatever_the_workflow_checked_out() {
    let change = Change::new(FORK, &[("README", "")], &[("main.tf", &pet("new"))]);
    let retry = change.github.comment(1, MAINTAINER, "/tfsleuth retry");
    let check = |job: Job| {
        let created = &job.action(0).report()["roots"][0]["changes"][0];
        assert_eq!(
            [&created["address"], &created["action"]],
            ["random_pet.new", "create"]
        );
    };
    check(change.on("pull_request", "change"));
    check(change.on("pull_request", "main"));
    check(change.job("issue_comment", &retry, "main"));
    git(&change.origin(), &format!("update-ref -d {MERGE}"));
    check(change.on("pull_request_target", "main"));
    only(change.github.comments_by(ACTIONS_BOT));
    assert_eq!(only(change.github.state().reactions.clone()).1, "eyes");
}

#[test]
fn a_fork_cannot_add_to_the_allow_list() {
    let root = pet("a").replace("hashicorp/random", "stranger/random");
    let allow = ("tfsleuth.toml", "[allow]\nproviders = [\"stranger/*\"]\n");
    let is_refused = |from, base: &[(&str, &str)]| {
        let change = Change::new(from, base, &[("main.tf", &root), allow]);
        let job = change.on("pull_request", MERGE).action(0);
        assert_eq!(job.output("verdict"), "inconclusive");
        job.summary.contains("allow")
    };
    assert!(is_refused(FORK, &[]));
    assert!(!is_refused(FORK, &[allow]));
    assert!(!is_refused(REPOSITORY, &[]));
}

#[test]
fn only_a_trusted_change_can_set_its_root_aside() {
    for (from, status) in [(REPOSITORY, 0), (FORK, 1)] {
        let change = Change::new(from, &[], &[("main.tf", "resource {"), IGNORING]);
        change.on("pull_request_target", "main").action(status);
    }
}

#[test]
fn a_fork_cannot_point_the_directory_or_the_settings_at_the_runners_files() {
    let outside = crate::support::folder_with(&[("main.tf", "marker-4711")]);
    for (link, target) in [("infra", ""), ("tfsleuth.toml", "main.tf")] {
        let change = Change::made_by(FORK, &[], |origin| {
            std::os::unix::fs::symlink(outside.path().join(target), origin.join(link)).unwrap();
        });
        let directory = if target.is_empty() { link } else { "." };
        let job = change
            .on("pull_request_target", "main")
            .input("directory", directory)
            .action(2);
        assert_has(&job.log, link);
        assert!(!job.log.contains("marker-4711"));
    }
}

#[test]
fn a_failure_to_post_does_not_change_the_verdict() {
    let change = Change::new(REPOSITORY, &[], &[("README", "")]);
    change
        .github
        .fail_once("POST .*/check-runs", Fault::Refuse(422));
    let job = change.on("pull_request", MERGE).action(0);
    assert_eq!(job.output("verdict"), "passed");
    assert_has(only(job.commands()), "posting the check run");
}

#[test]
fn shards_post_nothing_and_publish_joins_them() {
    let change = Change::new(
        REPOSITORY,
        &[],
        &[("a/main.tf", &pet("a")), ("b/main.tf", &pet("b"))],
    );
    let run = |shard| {
        change
            .on("pull_request", MERGE)
            .input("shard", shard)
            .action(0)
            .report()
    };
    let reports = ["1/2", "2/2"].map(run);
    assert_eq!(change.github.take_writes(), [""; 0]);
    change.on("pull_request", MERGE).publish(&reports, 0);
    let comment = only(change.github.comments(1));
    assert_has(&comment, "random_pet.a");
    assert_has(&comment, "random_pet.b");
}
