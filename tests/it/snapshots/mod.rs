//! `snapshot`, and `check` and `canary` on what it writes.

mod plans;
mod secrets;

use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::check::{Repository, lock_file, rows};
use crate::support::state::{data, resource, state};
use crate::support::{finished, folder_with, project_file, report_of, tfsleuth};

const AWS: &str = r#"terraform {
  required_providers {
    aws = { source = "hashicorp/aws", version = "6.46.0" }
  }
}

provider "aws" {
  region = "eu-west-1"
}
"#;

/// The folder that snapshots are written to.
struct Shelf(TempDir);

impl Shelf {
    fn new() -> Self {
        Self(folder_with(&[]))
    }

    fn of(repository: &Repository, state: &Value, flags: &[&str]) -> Self {
        let shelf = Self::new();
        finished(
            shelf
                .making(repository, ".", &state.to_string())
                .args(flags),
            0,
        );
        shelf
    }

    fn making(&self, repository: &Repository, root: &str, state: &str) -> Command {
        let mut file = tempfile::tempfile().unwrap();
        std::io::Write::write_all(&mut file, state.as_bytes()).unwrap();
        std::io::Seek::rewind(&mut file).unwrap();
        let mut command = tfsleuth();
        command.current_dir(repository.path()).stdin(file);
        command
            .args(["snapshot", root, "--state=-", "--output"])
            .arg(self.0.path());
        command
    }

    fn file(&self) -> PathBuf {
        std::fs::read_dir(self.0.path())
            .unwrap()
            .next()
            .unwrap()
            .unwrap()
            .path()
    }

    fn checking(&self, repository: &Repository) -> Command {
        let mut command = repository.command();
        command.arg("--snapshots").arg(self.0.path());
        command
    }

    #[track_caller]
    fn check(&self, repository: &Repository) -> Value {
        report_of(&mut self.checking(repository), 0)["roots"][0].take()
    }
}

fn changes(root: &Value) -> Vec<String> {
    let possible = rows(&root["possible_changes"], &["action", "address"]);
    let possible = possible.iter().map(|it| format!("perhaps {it}"));
    rows(&root["changes"], &["action", "address"])
        .into_iter()
        .chain(possible)
        .collect()
}

fn holder(name: &str, trigger: &str) -> Value {
    let attributes = json!({"id": name, "triggers_replace": {"value": trigger, "type": "string"}});
    resource("terraform_data", name, attributes)
}

fn holding(name: &str, trigger: &str) -> String {
    format!("resource \"terraform_data\" \"{name}\" {{\n  triggers_replace = {trigger}\n}}\n")
}

#[track_caller]
fn assert_refused(command: &mut Command, cause: &str) {
    let said = String::from_utf8(finished(command, 2).stderr).unwrap();
    assert!(said.contains(cause), "{said}");
}

#[test]
fn what_is_no_longer_ignored_is_judged_by_its_history() {
    let ignoring = |name| {
        holding(
            name,
            "\"v1\"\n\n  lifecycle {\n    ignore_changes = [triggers_replace]\n  }",
        )
    };
    let repository = Repository::with(&[("main.tf", &(ignoring("drifted") + &ignoring("same")))]);
    let shelf = Shelf::of(
        &repository,
        &state([holder("drifted", "quokka-7781"), holder("same", "v1")]),
        &[],
    );
    repository.commit(&[(
        "main.tf",
        &(holding("drifted", "\"v1\"") + &holding("same", "\"v1\"")),
    )]);

    let root = shelf.check(&repository);
    assert_eq!(
        [&root["verdict"], &root["state"]],
        ["passed", "snapshot"],
        "{root:#}"
    );
    assert_eq!(changes(&root), ["replace terraform_data.drifted"]);
    let snapshot: Value = serde_json::from_slice(&std::fs::read(shelf.file()).unwrap()).unwrap();
    for stand_in in snapshot["stand_ins"].as_object().unwrap().keys() {
        assert!(!root["changes"].to_string().contains(stand_in), "{root:#}");
    }
    let without = &repository.check(0)["roots"][0];
    assert_eq!(
        [&without["verdict"], &without["state"]],
        ["inconclusive", "simulated"]
    );
}

#[test]
fn what_was_merged_since_is_listed_apart() {
    let main = |first, second| {
        holding("first", first)
            + &holding("second", &format!("[{second}, terraform_data.first.id][0]"))
    };
    let repository = Repository::with(&[("main.tf", &main("\"a1\"", "\"a1\""))]);
    let shelf = Shelf::of(
        &repository,
        &state([holder("first", "a1"), holder("second", "a1")]),
        &[],
    );
    repository
        .commit(&[("main.tf", &main("\"b2\"", "\"a1\""))])
        .git(&["branch", "--force", "main"]);
    repository.commit(&[("main.tf", &main("\"b2\"", "\"b2\""))]);

    assert_eq!(
        changes(&shelf.check(&repository)),
        ["replace terraform_data.second"]
    );
    let comment = finished(shelf.checking(&repository).arg("--format=markdown"), 0).stdout;
    let comment = String::from_utf8(comment).unwrap();
    for part in [
        "less than an hour old",
        "1 unapplied change",
        "replace `terraform_data.first`",
    ] {
        assert!(comment.contains(part), "{comment}");
    }
}

#[test]
fn a_change_to_what_the_base_has_yet_to_create_is_only_possible() {
    let first = holding("first", "\"a1\"");
    let repository = Repository::with(&[("main.tf", &first)]);
    let shelf = Shelf::of(&repository, &state([holder("first", "a1")]), &[]);
    let with = |trigger| first.clone() + &holding("second", trigger);
    repository
        .commit(&[("main.tf", &with("\"a1\""))])
        .git(&["branch", "--force", "main"]);

    for (head, action) in [(with("\"b2\""), "replace"), (first.clone(), "delete")] {
        repository.commit(&[("main.tf", &head)]);
        let root = shelf.check(&repository);
        assert_eq!(rows(&root["changes"], &["action"]), [""; 0]);
        assert_eq!(
            rows(&root["possible_changes"], &["action", "address"]),
            [format!("{action} terraform_data.second")]
        );
    }
}

#[test]
fn what_follows_an_object_that_is_yet_to_be_created_is_only_possible() {
    let follower = "resource \"terraform_data\" \"first\" {\n  triggers_replace = \"a1\"\n  \
        lifecycle {\n    replace_triggered_by = [terraform_data.second]\n  }\n}\n";
    let main = |trigger| holding("second", trigger) + follower;
    let repository = Repository::with(&[("main.tf", &main("\"a1\""))]);
    let shelf = Shelf::of(&repository, &state([holder("first", "a1")]), &[]);
    repository.commit(&[("main.tf", &main("\"b2\""))]);
    assert_eq!(
        rows(&shelf.check(&repository)["possible_changes"], &["address"]),
        ["terraform_data.first", "terraform_data.second"]
    );
}

#[test]
fn a_stand_in_equals_what_its_word_equals_and_may_be_a_newly_written_word() {
    let main = |kept, written, changed| {
        format!(
            "variable \"team\" {{}}\n{}{}{}",
            holding("kept", kept),
            holding("written", written),
            holding("changed", changed)
        )
    };
    let named = r#""${var.team}-db""#;
    let repository = Repository::with(&[("main.tf", &main(named, named, named))]);
    let real = state(["kept", "written", "changed"].map(|it| holder(it, "quokka-db")));
    let shelf = Shelf::of(&repository, &real, &["--var=team=quokka"]);
    repository.commit(&[(
        "main.tf",
        &main(
            r#"join("-", [var.team, "db"])"#,
            r#""quokka-db""#,
            r#""${var.team}-cache""#,
        ),
    )]);
    assert_eq!(
        changes(&shelf.check(&repository)),
        [
            "replace terraform_data.changed",
            "perhaps replace terraform_data.written"
        ]
    );
}

#[test]
fn only_a_function_that_reads_a_stand_ins_letters_is_in_doubt() {
    let main = |trigger| format!("variable \"team\" {{}}\n{}", holding("own", trigger));
    let repository = Repository::with(&[("main.tf", &main("var.team"))]);
    let shelf = Shelf::of(
        &repository,
        &state([holder("own", "quokka")]),
        &["--var=team=quokka"],
    );
    for (trigger, verdict, changed) in [
        (
            r#"length(var.team) > 3 ? lower(var.team) : "x""#,
            "passed",
            0,
        ),
        (r#"upper(coalesce(var.team, "x"))"#, "passed", 1),
        (r#"replace(var.team, "uo", "x")"#, "inconclusive", 0),
        (
            r#"startswith(lower(var.team), "quo") ? "x" : var.team"#,
            "inconclusive",
            0,
        ),
        (
            r#"can(regex("^quo", var.team)) ? "x" : var.team"#,
            "inconclusive",
            0,
        ),
    ] {
        let root = shelf.check(repository.commit(&[("main.tf", &main(trigger))]));
        assert_eq!(
            (root["verdict"].as_str(), changes(&root).len()),
            (Some(verdict), changed),
            "{root:#}"
        );
    }
}

#[test]
fn look_ups_and_their_instances_are_the_real_ones() {
    let main = |retention: u32| {
        format!(
            r#"{AWS}
data "aws_availability_zones" "all" {{}}

resource "aws_cloudwatch_log_group" "zone" {{
  for_each          = toset(data.aws_availability_zones.all.names)
  name              = each.key
  retention_in_days = {retention}
}}
"#
        )
    };
    let zones = ["eu-west-1a", "eu-west-1c"];
    let mut groups = resource("aws_cloudwatch_log_group", "zone", json!({}));
    groups["instances"] = (zones.iter())
        .map(|it| {
            let attributes = json!({"id": it, "name": it, "region": "eu-west-1", "retention_in_days": 7, "skip_destroy": false, "name_prefix": "", "tags_all": {}, "log_group_class": "STANDARD", "deletion_protection_enabled": false});
            json!({"index_key": it, "attributes": attributes})
        })
        .collect();
    let repository = Repository::with(&[("main.tf", &main(7))]);
    let found = data(
        "aws_availability_zones",
        "all",
        json!({"id": "eu-west-1", "names": zones}),
    );
    let shelf = Shelf::of(&repository, &state([found, groups]), &[]);
    let root = shelf.check(repository.commit(&[("main.tf", &main(14))]));
    assert_eq!(root["verdict"], "passed", "{root:#}");
    assert_eq!(
        changes(&root),
        zones.map(|it| format!("update aws_cloudwatch_log_group.zone[\"{it}\"]"))
    );
}

#[test]
fn a_reader_gets_the_outputs_that_it_really_read() {
    let main = |output: &str| {
        let reader = "# It has old, new and unlike.\ndata \"terraform_remote_state\" \"other\" {\n  backend = \"s3\"\n  config  = { bucket = \"a\", key = \"b\" }\n}\n";
        let read = |name| format!("data.terraform_remote_state.other.outputs.{name}");
        format!(
            "{reader}{}{}",
            holding("same", &read(output)),
            holding(
                "other",
                &read(if output == "old" { "old" } else { "unlike" })
            )
        )
    };
    let outputs = json!({
        "value": {"old": "vpc-0a1b2c3d", "new": "vpc-0a1b2c3d", "unlike": "vpc-9f8e7d6c"},
        "type": ["object", {"old": "string", "new": "string", "unlike": "string"}],
    });
    let reader = data(
        "terraform_remote_state",
        "other",
        json!({"backend": "s3", "outputs": outputs}),
    );
    let repository = Repository::with(&[("main.tf", &main("old"))]);
    let shelf = Shelf::of(
        &repository,
        &state([
            reader,
            holder("same", "vpc-0a1b2c3d"),
            holder("other", "vpc-0a1b2c3d"),
        ]),
        &[],
    );
    let root = shelf.check(repository.commit(&[("main.tf", &main("new"))]));
    assert_eq!(changes(&root), ["replace terraform_data.other"], "{root:#}");
    assert_eq!(root["verdict"], "passed", "{root:#}");
}

#[test]
fn the_settings_can_answer_a_look_up_and_a_remote_state() {
    let settings = r#"[[roots]]
path = "."
look_ups."data.http.size" = { response_body = "large" }
look_ups."data.terraform_remote_state.other" = { outputs = { zone = "north" } }
"#;
    let look_ups = "data \"http\" \"size\" {\n  url = \"https://example.com\"\n}\n\
        data \"terraform_remote_state\" \"other\" {\n  backend = \"s3\"\n  config  = { bucket = \"a\", key = \"b\" }\n}\n";
    let base = [
        holding("size", "data.http.size.response_body"),
        holding("zone", "data.terraform_remote_state.other.outputs.zone"),
    ];
    let repository = Repository::with(&[
        ("tfsleuth.toml", settings),
        ("data.tf", look_ups),
        ("main.tf", &base.concat()),
    ]);
    for (size, zone, changed) in [
        ("\"large\"", "\"south\"", "zone"),
        ("\"small\"", "\"north\"", "size"),
    ] {
        let root = &repository
            .commit(&[("main.tf", &(holding("size", size) + &holding("zone", zone)))])
            .check(0)["roots"][0];
        assert_eq!(root["verdict"], "passed", "{root:#}");
        assert_eq!(changes(root), [format!("replace terraform_data.{changed}")]);
    }
}

#[test]
fn a_state_that_cannot_be_used_is_refused_with_the_cause() {
    let repository = Repository::with(&[("main.tf", &holding("own", "1"))]);
    let (shelf, whole) = (
        Shelf::new(),
        state([holder("own", "hunter2hunter2")]).to_string(),
    );
    for (state, cause) in [
        ("", "is empty"),
        (&whole[..whole.len() - 9], "is cut short"),
        (r#"{"version": 3}"#, "has format 3"),
        (r#"{"encrypted_data": "AA=="}"#, "is encrypted"),
        (r#"{"format_version": "1.0"}"#, "has no `version`"),
        (
            &state([holder("foreign", "a")]).to_string(),
            "is of another root",
        ),
    ] {
        assert_refused(&mut shelf.making(&repository, ".", state), cause);
    }
    assert_refused(
        shelf.making(&repository, ".", &whole).arg("--var=none=1"),
        "does not declare",
    );
    repository.commit(&[("tfsleuth.toml", "[limits]\nstate_size = 64\n")]);
    assert_refused(
        &mut shelf.making(&repository, ".", &whole),
        "limits.state_size",
    );
    assert_eq!(std::fs::read_dir(shelf.0.path()).unwrap().count(), 0);
}

#[test]
fn a_snapshot_that_cannot_be_used_is_refused_with_the_cause() {
    let settings = "[[roots]]\npath = \".\"\nworkspace = \"prod\"\n";
    let repository = Repository::with(&[
        ("main.tf", &holding("own", "\"a\"")),
        ("tfsleuth.toml", settings),
    ]);
    let shelf = Shelf::of(
        &repository,
        &state([holder("own", "a")]),
        &["--workspace=prod"],
    );
    repository.commit(&[("main.tf", &holding("own", "\"b\""))]);
    let whole = std::fs::read_to_string(shelf.file()).unwrap();
    for (text, cause) in [
        (whole[..whole.len() / 2].to_owned(), "is damaged"),
        (
            whole.replace(r#""snapshot":1"#, r#""snapshot":2"#),
            "has format 2",
        ),
        (
            whole.replace(r#""root":".""#, r#""root":"other""#),
            "it is of the root other",
        ),
        (
            whole.replace(r#""workspace":"prod""#, r#""workspace":"dev""#),
            "the workspace dev, not prod",
        ),
    ] {
        std::fs::write(shelf.file(), text).unwrap();
        assert_refused(&mut shelf.checking(&repository), cause);
    }
}

#[test]
fn the_canary_plans_on_a_snapshot() {
    let pet = resource(
        "random_pet",
        "name",
        json!({"id": "brave-quokka", "length": 2, "separator": "-"}),
    );
    let lock = lock_file("random", "3.8.1");
    let repository = Repository::with(&[
        ("main.tf", "resource \"random_pet\" \"name\" {}\n"),
        (".terraform.lock.hcl", &lock),
    ]);
    let shelf = Shelf::of(&repository, &state([pet]), &[]);
    let mut canary = tfsleuth();
    let report = report_of(
        canary
            .arg("canary")
            .arg(repository.path())
            .arg("--snapshots")
            .arg(shelf.0.path()),
        0,
    );
    assert_eq!(report["verdict"], "safe", "{report:#}");
    assert!(
        report.to_string().contains("planned on the snapshot"),
        "{report:#}"
    );
}

#[test]
fn a_snapshot_of_the_first_format_still_opens() {
    let main = |suffix| {
        format!(
            "variable \"team\" {{}}\n{}",
            holding("own", &format!("\"${{var.team}}-{suffix}\""))
        )
    };
    let repository = Repository::with(&[("main.tf", &main("db"))]);
    repository.commit(&[("main.tf", &main("cache"))]);
    let mut check = repository.command();
    let root = &report_of(
        check
            .arg("--snapshots")
            .arg(project_file("tests/fixtures/snapshot-1")),
        0,
    )["roots"][0];
    assert_eq!(root["state"], "snapshot");
    assert_eq!(changes(root), ["replace terraform_data.own"]);
}
