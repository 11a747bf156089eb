//! Probes on every generation of engine, with and without the provider host, and what is remembered.

use std::path::Path;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::support::{finished, folder_with, tfsleuth};

/// The reported release is all that these tests need to run.
const NO_SEARCH: &str = "[limits]\nsearch_probes = 1\n";

struct Outcome {
    report: Value,
    log: String,
}

impl Outcome {
    /// What must not depend on how the providers were started.
    fn answer(&self) -> [&Value; 4] {
        ["verdict", "observed", "crash", "reason"].map(|field| &self.report[field])
    }

    fn ran_anything(&self) -> bool {
        self.log.contains("worker:")
    }
}

fn root(main: &str) -> TempDir {
    folder_with(&[("main.tf", main), ("tfsleuth.toml", NO_SEARCH)])
}

fn bisect(folder: &Path, engine: &str, release: &str, flags: &[&str]) -> Command {
    let (provider, version) = release.split_once(' ').unwrap();
    let mut command = tfsleuth();
    command.arg("bisect").arg(folder).args(flags);
    command.args(["--engine", engine, "--provider", provider, "--bad", version]);
    command
        .args(["--format", "json"])
        .env("TFSLEUTH_LOG", "debug");
    command
}

#[track_caller]
fn outcome(command: &mut Command) -> Outcome {
    let output = finished(command, 0);
    Outcome {
        report: serde_json::from_slice(&output.stdout).unwrap(),
        log: String::from_utf8_lossy(&output.stderr).into_owned(),
    }
}

/// Returns the hosted run, having checked that the ordinary way gives the same answer.
#[track_caller]
fn both_ways(command: &mut Command) -> Outcome {
    let hosted = outcome(command);
    let ordinary = outcome(command.arg("--no-provider-host"));
    assert!(hosted.log.contains("worker: hosted"), "{}", hosted.log);
    assert!(!hosted.log.contains("ordinary init"), "{}", hosted.log);
    assert!(!ordinary.log.contains("worker: hosted"), "{}", ordinary.log);
    assert_eq!(hosted.answer(), ordinary.answer());
    assert_eq!(
        hosted.report["verdict"], "reproduced",
        "{:#}",
        hosted.report
    );
    hosted
}

#[test]
fn a_provider_panic_is_the_same_both_ways() {
    let folder = root(
        r#"resource "random_string" "empty_alphabet" {
  length  = 3
  lower   = false
  upper   = false
  numeric = false
  special = false
}"#,
    );
    for engine in ["terraform@1.15.5", "opentofu@1.11.5"] {
        let flags = ["--expect", "argument to Int is <= 0"];
        let hosted = both_ways(&mut bisect(folder.path(), engine, "random 3.5.1", &flags));
        assert_eq!(hosted.report["crash"], true);
    }
}

#[test]
fn an_absent_type_is_the_same_both_ways_and_starts_no_provider() {
    let folder = root("provider \"random\" {}\nresource \"random_pets\" \"a\" {}");
    let flags = ["--expect", r#"Did you mean "random_pet""#];
    let command = || bisect(folder.path(), "terraform@1.15.5", "random 3.5.1", &flags);
    both_ways(&mut command());
    let again = outcome(&mut command());
    assert!(again.ran_anything());
    assert!(
        !again
            .log
            .contains("starting terraform-provider-random_v3.5.1"),
        "{}",
        again.log
    );
}

#[test]
fn a_type_that_the_host_trimmed_away_falls_back_to_the_ordinary_way() {
    let escaped = r#"{"resource": {"random_\u0070et": {"a": {"nope": 1}}}}"#;
    let folder = folder_with(&[("main.tf.json", escaped), ("tfsleuth.toml", NO_SEARCH)]);
    let flags = ["--expect", "nope"];
    let found = outcome(&mut bisect(
        folder.path(),
        "terraform@1.15.5",
        "random 3.5.1",
        &flags,
    ));
    assert_eq!(found.report["verdict"], "reproduced", "{:#}", found.report);
}

#[test]
#[ignore = "slow"]
fn aliased_providers_keep_their_own_regions_both_ways() {
    let folder = root(
        r#"provider "aws" {
  region = "us-east-1"
}
provider "aws" {
  alias  = "europe"
  region = "eu-west-1"
}
resource "aws_sns_topic" "near" {
  name = "near"
}
resource "aws_sns_topic" "far" {
  provider = aws.europe
  name     = "far"
}
output "regions" {
  value = join(" ", [for topic in [aws_sns_topic.near, aws_sns_topic.far] : split(":", topic.arn)[3]])
}"#,
    );
    let flags = ["--expect-output", "regions=us-east-1 eu-west-1"];
    both_ways(&mut bisect(
        folder.path(),
        "terraform@1.15.5",
        "aws 5.100.0",
        &flags,
    ));
}

#[test]
fn every_generation_of_engine_keeps_state_through_a_change_in_a_local_module() {
    let revision = |extra: u8| {
        let module = format!(
            "variable \"size\" {{}}\nresource \"random_id\" \"a\" {{\n  byte_length = \"${{var.size + {extra}}}\"\n}}\n"
        );
        let main = "variable \"size\" {}\nmodule \"m\" {\n  source = \"./m\"\n  size = \"${var.size}\"\n}\n";
        folder_with(&[
            ("main.tf", main),
            ("m/main.tf", &module),
            ("tfsleuth.toml", NO_SEARCH),
        ])
    };
    let (first, second) = (revision(0), revision(1));
    for (engine, release) in [
        ("terraform@0.11.14", "random 2.0.0"),
        ("terraform@0.12.31", "random 2.3.0"),
        ("terraform@0.13.7", "random 2.3.0"),
        ("terraform@1.3.9", "random 3.5.1"),
        ("opentofu@1.11.5", "random 3.5.1"),
    ] {
        let flags = [
            "--expect-replace",
            "module.m.random_id.a",
            "--var",
            "size=4",
            "--var",
            "undeclared=1",
        ];
        let mut command = bisect(first.path(), engine, release, &flags);
        let found = outcome(command.arg("--then").arg(second.path())).report;
        assert_eq!(found["verdict"], "reproduced", "{engine}: {found:#}");
        assert!(
            found["observed"].to_string().contains("byte_length"),
            "{engine}: {found:#}"
        );
    }
}

#[test]
fn a_release_that_the_engine_cannot_load_is_not_a_failure() {
    let folder = root(r#"resource "random_pet" "a" {}"#);
    let found = outcome(&mut bisect(
        folder.path(),
        "terraform@1.15.5",
        "random 2.0.0",
        &[],
    ))
    .report;
    assert_eq!(found["verdict"], "cannot-run", "{found:#}");
    assert!(
        found["reason"].to_string().contains("protocol 4"),
        "{found:#}"
    );
}

#[test]
fn a_repeated_run_runs_nothing_unless_it_is_fresh_or_something_changed() {
    let folder = root(r#"resource "random_pet" "a" { nope = 1 }"#);
    let command = || bisect(folder.path(), "terraform@1.15.5", "random 3.5.1", &[]);
    let remembering = || outcome(command().env("TFSLEUTH_FRESH", "false"));
    let first = outcome(&mut command());
    let repeated = remembering();
    assert!(
        first.ran_anything() && !repeated.ran_anything(),
        "{}",
        repeated.log
    );
    assert_eq!(first.answer(), repeated.answer());
    assert!(outcome(&mut command()).ran_anything());

    let changed = format!(
        "# {:?}\nresource \"random_pet\" \"a\" {{}}",
        std::time::SystemTime::now()
    );
    std::fs::write(folder.path().join("main.tf"), changed).unwrap();
    assert_eq!(remembering().report["verdict"], "not-reproduced");
}

#[test]
fn endless_output_names_its_limit_and_is_not_remembered() {
    let main = r#"resource "random_pet" "a" {
  provisioner "local-exec" {
    command = "yes"
  }
}"#;
    let limits = "[limits]\nprobe_output = \"1MiB\"\n";
    let folder = folder_with(&[("main.tf", main), ("tfsleuth.toml", limits)]);
    for _ in 0..2 {
        let mut command = bisect(folder.path(), "terraform@1.15.5", "random 3.5.1", &[]);
        let found = outcome(command.env("TFSLEUTH_FRESH", "false"));
        assert_eq!(found.report["verdict"], "cannot-run");
        assert!(
            found.report["reason"]
                .to_string()
                .contains("limits.probe_output")
        );
        assert!(found.ran_anything());
    }
}
