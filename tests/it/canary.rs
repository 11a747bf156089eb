//! `tfsleuth canary`, with real providers.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::release_check::CERTIFICATE;
use crate::support::release::{add_to_mirror, mirror_with};
use crate::support::{finished, folder_with, report_of, tfsleuth, write_files};

const EMPTY_FILE: &str = "resource \"local_file\" \"empty\" {\n  filename        = \"empty.txt\"\n  file_permission = \"0600\"\n}\n";
const PET: &str = "resource \"random_pet\" \"name\" {\n  length = 3\n}\n";

fn lock_file(releases: &[(&str, &str)]) -> String {
    let block = |(name, version): &(&str, &str)| {
        format!(
            "provider \"registry.terraform.io/hashicorp/{name}\" {{\n  version = \"{version}\"\n}}\n"
        )
    };
    releases.iter().map(block).collect()
}

fn locked(configuration: &str, releases: &[(&str, &str)]) -> TempDir {
    folder_with(&[
        ("main.tf", configuration),
        (".terraform.lock.hcl", &lock_file(releases)),
    ])
}

fn constrained(name: &str, constraint: &str, configuration: &str) -> String {
    format!(
        "terraform {{\n  required_providers {{\n    {name} = {{ source = \"hashicorp/{name}\", version = \"{constraint}\" }}\n  }}\n}}\n{configuration}"
    )
}

fn canary(root: &TempDir) -> Command {
    let mut command = tfsleuth();
    command.arg("canary").arg(root.path());
    command
}

fn from_mirror(root: &TempDir, mirror: &Path) -> Command {
    let mut command = canary(root);
    command
        .args([
            "--engine-source",
            "conda-forge",
            "--no-minimise",
            "--source",
        ])
        .arg(mirror);
    command
}

/// Every field of `expected` is in `found`, with that value.
#[track_caller]
fn assert_fields(found: &Value, expected: Value) {
    for (path, value) in expected.as_object().unwrap() {
        assert_eq!(
            found.pointer(&format!("/{path}")),
            Some(value),
            "{path} in {found:#}"
        );
    }
}

#[test]
fn a_release_that_refuses_the_configuration_breaks_and_is_minimised() {
    let bystander = "resource \"local_file\" \"other\" {\n  filename = \"other.txt\"\n  content  = \"text\"\n}\n";
    let root = locked(&[bystander, EMPTY_FILE].concat(), &[("local", "2.1.0")]);
    let report = report_of(&mut canary(&root), 1);
    assert_eq!(report["verdict"], "breaks");
    let upgrade = &report["upgrades"][0];
    assert_fields(
        upgrade,
        json!({
            "root": ".", "provider": "hashicorp/local", "current": "2.1.0", "locked": true, "verdict": "breaks",
            "newest_safe": "2.1.0", "bisection/first_bad": "2.2.0", "findings/0/kind": "error",
        }),
    );
    let upstream = upgrade["upstream"]["body"].as_str().unwrap();
    assert!(
        upstream.contains("resource \"local_file\" \"empty\" {\n  filename"),
        "{upstream}"
    );
    assert!(
        !upstream.contains("other.txt") && !upstream.contains("0600"),
        "{upstream}"
    );
}

#[test]
fn an_ordinary_resource_is_safe() {
    let report = report_of(&mut canary(&locked(PET, &[("random", "3.6.0")])), 0);
    let upgrade = &report["upgrades"][0];
    assert_fields(
        &report,
        json!({"verdict": "safe", "upgrades/0/current": "3.6.0", "upgrades/0/findings": []}),
    );
    assert_eq!(
        [&upgrade["state"], &upgrade["upgrade_guides"]],
        [&json!("simulated"), &json!([])]
    );
    assert_ne!(upgrade["newest_allowed"], "3.6.0");
    assert_eq!(upgrade["newest_safe"], upgrade["latest"]);
}

#[test]
fn safe_says_what_it_was_planned_on_and_a_major_version_has_its_link() {
    let (root, mirror) = (
        locked(PET, &[("random", "2.3.0")]),
        mirror_with("random", &["2.3.0", "3.6.0"]),
    );
    let printed = finished(
        from_mirror(&root, mirror.path()).arg("--format=markdown"),
        0,
    )
    .stdout;
    let text = String::from_utf8(printed).unwrap();
    for part in [
        "hashicorp/random to 3.6.0 (on a simulated state)",
        "terraform-provider-random/releases/tag/v3.0.0)",
    ] {
        assert!(text.contains(part), "{text}");
    }
}

#[test]
fn a_replacement_over_old_state_breaks_until_the_fix_is_released() {
    let (root, mirror) = (
        locked(CERTIFICATE, &[("tls", "4.1.0")]),
        mirror_with("tls", &["4.1.0", "4.2.0"]),
    );
    assert_fields(
        &report_of(&mut from_mirror(&root, mirror.path()), 1)["upgrades"][0],
        json!({
            "findings/0/kind": "replace", "findings/0/address": "tls_self_signed_cert.site",
            "bisection/first_bad": "4.2.0", "newest_safe": "4.1.0",
        }),
    );
    add_to_mirror(mirror.path(), "tls", "4.2.1");
    let fixed = report_of(&mut from_mirror(&root, mirror.path()), 0);
    assert_fields(
        &fixed,
        json!({"verdict": "safe", "upgrades/0/newest_safe": "4.2.1"}),
    );
}

#[test]
fn a_break_beyond_the_constraints_is_advice_and_an_ignored_one_is_nothing() {
    let root = locked(
        &constrained("local", "~> 2.1.0", EMPTY_FILE),
        &[("local", "2.1.0")],
    );
    let mirror = mirror_with("local", &["2.1.0", "2.2.0"]);
    assert_fields(
        &report_of(&mut from_mirror(&root, mirror.path()), 0),
        json!({
            "verdict": "safe", "upgrades/0/latest_verdict": "breaks", "upgrades/0/bisection/first_bad": "2.2.0",
        }),
    );
    for (settings, expected) in [
        (
            "ignore_versions = { 'hashicorp/local' = ['>= 2.2'] }",
            json!({"upgrades/0/latest": "2.1.0"}),
        ),
        (
            "ignore_providers = ['hashicorp/local']",
            json!({"upgrades": []}),
        ),
    ] {
        write_files(
            root.path(),
            &[("tfsleuth.toml", &format!("[canary]\n{settings}"))],
        );
        assert_fields(
            &report_of(&mut from_mirror(&root, mirror.path()), 0),
            expected,
        );
    }
}

#[test]
fn with_no_lock_file_the_baseline_moves_up_and_a_quiet_run_probes_nothing() {
    let (root, mirror) = (
        folder_with(&[("main.tf", PET)]),
        mirror_with("random", &["3.4.3", "3.5.1"]),
    );
    let run = |sandbox: &str| {
        let mut command = from_mirror(&root, mirror.path());
        // No Docker listens there, so under that sandbox any probe would exit 3.
        let nowhere = format!("unix://{}/absent.sock", root.path().display());
        if sandbox == "docker" {
            command.env("DOCKER_HOST", nowhere);
        }
        command
            .env("TFSLEUTH_FRESH", "false")
            .args(["--sandbox", sandbox]);
        report_of(&mut command, 0)
    };
    let first = run("auto");
    assert_fields(
        &first["upgrades"][0],
        json!({"current": "3.4.3", "locked": false, "newest_safe": "3.5.1"}),
    );
    assert_eq!(run("docker"), first);
    add_to_mirror(mirror.path(), "random", "3.6.0");
    assert_fields(
        &run("auto")["upgrades"][0],
        json!({"current": "3.5.1", "newest_safe": "3.6.0"}),
    );
}

#[test]
fn harmless_upgrades_are_tried_together_and_shards_split_the_roots() {
    let mirror = mirror_with("random", &["3.5.1", "3.6.0"]);
    for version in ["4.1.0", "4.2.1"] {
        add_to_mirror(mirror.path(), "tls", version);
    }
    let root = folder_with(&[
        ("a/main.tf", EMPTY_FILE),
        ("b/main.tf", &[PET, CERTIFICATE].concat()),
        (
            "b/.terraform.lock.hcl",
            &lock_file(&[("random", "3.5.1"), ("tls", "4.1.0")]),
        ),
    ]);
    let shard = |shard| {
        report_of(
            from_mirror(&root, mirror.path()).args(["--shard", shard]),
            0,
        )
    };
    assert_fields(
        &shard("2/2"),
        json!({
            "verdict": "safe", "upgrades/0/root": "b", "together/0/verdict": "safe",
            "together/0/providers": {"hashicorp/random": "3.6.0", "hashicorp/tls": "4.2.1"},
        }),
    );
    // The mirror lacks the first root's provider.
    assert_fields(
        &shard("1/2"),
        json!({"verdict": "inconclusive", "upgrades/0/root": "a", "together": []}),
    );
}

#[test]
fn what_was_not_tested_is_neither_safe_nor_broken() {
    let mirror = mirror_with("random", &["3.5.1", "3.6.0"]);
    for root in [
        locked(&PET.replace("length", "misspelt"), &[("random", "3.5.1")]),
        locked(PET, &[("random", "3.4.3")]),
        folder_with(&[("main.tf", &constrained("random", "~> 2.0", PET))]),
        folder_with(&[("main.tf", &PET.replace("length", "misspelt"))]),
    ] {
        let report = report_of(&mut from_mirror(&root, mirror.path()), 0);
        assert_fields(
            &report,
            json!({"verdict": "inconclusive", "upgrades/0/newest_safe": null}),
        );
    }
}

#[test]
fn a_root_that_the_time_did_not_reach_exits_3_and_no_root_at_all_exits_2() {
    let root = folder_with(&[
        ("main.tf", PET),
        ("tfsleuth.toml", "[limits]\nrun_time = '1ns'"),
    ]);
    assert_fields(
        &report_of(&mut canary(&root), 3),
        json!({"verdict": "inconclusive", "unreached": ["."]}),
    );
    finished(&mut canary(&folder_with(&[])), 2);
}

#[test]
#[ignore = "slow"]
fn aws_6_is_advised_against_where_it_drops_an_argument() {
    let address = "provider \"aws\" {\n  region = \"us-east-1\"\n}\n\nresource \"aws_eip\" \"gateway\" {\n  vpc = true\n}\n";
    let root = locked(
        &constrained("aws", "~> 5.0", address),
        &[("aws", "5.100.0")],
    );
    assert_fields(
        &report_of(&mut canary(&root), 0),
        json!({
            "verdict": "safe", "upgrades/0/latest_verdict": "breaks", "upgrades/0/newest_safe": "5.100.0",
            "upgrades/0/bisection/first_bad": "6.0.0",
        }),
    );
}

#[test]
fn a_root_that_cannot_be_planned_is_not_safe_for_having_no_upgrade() {
    let main = "terraform {\n  required_providers {\n    random = { version = \"3.6.0\" }\n  }\n}\nresource \"random_id\" \"a\" {}\n";
    let folder = crate::support::folder_with(&[("main.tf", main)]);
    let report = report_of(tfsleuth().arg("canary").arg(folder.path()), 0);
    assert_eq!(report["verdict"], "inconclusive", "{report:#}");
}
