//! Real providers against the gateway and its services.

use std::os::unix::fs::PermissionsExt as _;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::check::{lock_file, rows};
use crate::support::report::{answer, triage};
use crate::support::{folder_with, report_of, tfsleuth, write_files};

const LOCK: &str = ".terraform.lock.hcl";

fn check(folder: &TempDir) -> Command {
    let mut command = tfsleuth();
    command.current_dir(folder.path()).arg("check");
    command
}

#[track_caller]
fn checked(files: &[(&str, &str)], status: i32) -> Value {
    report_of(&mut check(&folder_with(files)), status)["roots"][0].take()
}

/// Runs the failing release, and searches no further.
#[track_caller]
fn one_probe(folder: &TempDir, arguments: &[&str]) -> Value {
    write_files(
        folder.path(),
        &[("tfsleuth.toml", "[limits]\nsearch_probes = 1\n")],
    );
    let mut command = tfsleuth();
    command
        .current_dir(folder.path())
        .env("TFSLEUTH_MINIMISE", "false");
    report_of(command.args(arguments), 0)
}

/// Errors, and whatever a second plan would still change.
fn problems(root: &Value) -> Vec<String> {
    let mut found = rows(
        &root["diagnostics"],
        &["severity", "step", "address", "summary", "detail"],
    );
    found.retain(|row| row.starts_with("error") || row.contains("second-plan"));
    found
}

#[track_caller]
fn assert_all_settle(root: &Value, count: usize) {
    assert_eq!(problems(root), [""; 0], "{root:#}");
    assert_eq!(root["unverified"], json!([]), "{root:#}");
    assert_eq!(
        root["coverage"],
        json!({"planned": count, "exercised": count, "total": count}),
        "{root:#}"
    );
}

#[track_caller]
fn assert_google_types_settle(version: &str) {
    let configuration = include_str!("google.tf");
    let root = checked(
        &[
            ("main.tf", configuration),
            (LOCK, &lock_file("google", version)),
        ],
        0,
    );
    assert_all_settle(&root, configuration.matches("\nresource ").count());
}

#[test]
#[ignore = "slow"]
fn common_types_apply_with_an_empty_second_plan_on_google_6() {
    assert_google_types_settle("6.12.0");
}

#[test]
#[ignore = "slow"]
fn common_types_apply_with_an_empty_second_plan_on_google_7() {
    assert_google_types_settle("7.33.0");
}

#[test]
#[ignore = "slow"]
fn aws_works_in_two_accounts_and_what_moto_lacks_is_unverified() {
    let root = checked(
        &[
            ("main.tf", include_str!("aws.tf")),
            (LOCK, &lock_file("aws", "5.100.0")),
        ],
        0,
    );
    assert_eq!(problems(&root), [""; 0], "{root:#}");
    assert_eq!(
        rows(&root["unverified"], &["address"]),
        ["aws_accessanalyzer_analyzer.unknown_to_moto"]
    );
    assert_eq!(root["coverage"]["exercised"], 5);
}

#[test]
#[ignore = "slow"]
fn kubernetes_and_helm_reach_a_real_api_server() {
    let locks = lock_file("kubernetes", "2.25.1") + &lock_file("helm", "2.17.0");
    let files = [
        ("main.tf", include_str!("kubernetes.tf")),
        (
            "chart/Chart.yaml",
            "apiVersion: v2\nname: local\nversion: 1.0.0\n",
        ),
        (
            "chart/templates/map.yaml",
            "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: local\n",
        ),
        (LOCK, &locks),
    ];
    assert_all_settle(&checked(&files, 0), 4);
}

#[test]
#[ignore = "slow"]
fn vault_stores_what_is_right_and_rejects_what_is_not() {
    let root = checked(&[("main.tf", include_str!("vault.tf"))], 1);
    let problems = problems(&root);
    assert!(
        problems.len() == 1 && problems[0].contains(r#"invalid capability "peruse""#),
        "{root:#}"
    );
    assert_eq!(root["coverage"]["exercised"], 2);
}

#[test]
fn a_job_in_a_missing_node_pool_gets_nomads_own_error() {
    let folder = folder_with(&[("main.tf", include_str!("nomad.tf"))]);
    let report = one_probe(&folder, &["bisect", ".", "--expect", "node pool"]);
    let observed = report["observed"].as_str().unwrap();
    assert!(
        observed.contains(r#"job "ledger" is in nonexistent node pool "absent""#),
        "{report:#}"
    );
}

#[test]
fn a_call_to_an_unknown_host_is_unverified_and_named() {
    let root = checked(
        &[(
            "main.tf",
            "data \"http\" \"a\" {\n  url = \"https://api.example.test/\"\n}\n",
        )],
        0,
    );
    assert_eq!(problems(&root), [""; 0], "{root:#}");
    assert!(root.to_string().contains("data.http.a"), "{root:#}");
}

/// Terraform 0.11 speaks only protocol 4, and the report's kind of dial error is not the sandbox's.
#[test]
#[ignore = "slow"]
fn a_server_that_does_not_exist_yet_is_reproduced_on_old_releases() {
    let folder = folder_with(&[("report.md", include_str!("no-server.md"))]);
    let report = one_probe(&folder, &["triage", "report.md"]);
    assert_eq!(report["verdict"], "reproduced", "{report:#}");
    assert_eq!(report["run"]["engine_version"], "0.11.14");
    assert!(
        report["conditions"].to_string().contains("No server"),
        "{report:#}"
    );
    assert!(
        report["observed"]
            .as_str()
            .unwrap()
            .contains("connection refused")
    );
}

/// Checks a configuration that needs a user's own service, found on `PATH`.
fn with_own_service(script: &str) -> Value {
    let settings = "[[services]]\nname = 'api'\nproviders = ['hashicorp/http']\ncommand = ['api']\nport = 8080";
    let folder = folder_with(&[
        (
            "main.tf",
            "data \"http\" \"a\" {\n  url = \"http://127.0.0.1:8080/\"\n}\n",
        ),
        ("tfsleuth.toml", settings),
        ("bin/api", script),
    ]);
    let bin = folder.path().join("bin");
    std::fs::set_permissions(bin.join("api"), std::fs::Permissions::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", bin.display(), std::env::var("PATH").unwrap());
    report_of(check(&folder).env("PATH", path), 0)["roots"][0].take()
}

#[test]
fn a_service_that_dies_makes_the_result_inconclusive() {
    let root = with_own_service("#!/bin/sh\necho no licence >&2\nexit 7\n");
    assert_eq!(root["verdict"], "inconclusive", "{root:#}");
    assert!(
        root.to_string().contains("exit status: 7; no licence"),
        "{root:#}"
    );
}

#[test]
fn a_users_service_from_conda_forge_answers_for_its_hosts() {
    let settings = r#"[[services]]
name = "store"
providers = ["hashicorp/http"]
command = ["etcd"]
packages = ["etcd >=3.4"]
port = 2400
ready = "/health"
hosts = ["*.example.test"]
variables = { ETCD_LISTEN_CLIENT_URLS = "http://127.0.0.1:2400", ETCD_ADVERTISE_CLIENT_URLS = "http://127.0.0.1:2400" }
"#;
    let configuration = r#"data "http" "version" {
  url = "https://store.example.test/version"
}

resource "terraform_data" "answered" {
  input = jsondecode(data.http.version.response_body).etcdserver
}
"#;
    assert_all_settle(
        &checked(
            &[("main.tf", configuration), ("tfsleuth.toml", settings)],
            0,
        ),
        1,
    );
}

#[track_caller]
fn assert_azure_types_settle(version: &str) {
    let folder = folder_with(&[("main.tf", include_str!("azure.tf"))]);
    let report = one_probe(
        &folder,
        &["bisect", ".", "--bad", version, "--expect-change", "*"],
    );
    assert_eq!(
        [&report["verdict"], &report["run"]["steps"]],
        [&json!("not-reproduced"), &json!(["plan", "apply", "plan"])],
        "{report:#}"
    );
    assert!(
        !report["repairs"].to_string().contains("Left out"),
        "{report:#}"
    );
}

#[test]
#[ignore = "slow"]
fn common_types_apply_with_an_empty_second_plan_on_azure_3() {
    assert_azure_types_settle("3.62.1");
}

#[test]
#[ignore = "slow"]
fn common_types_apply_with_an_empty_second_plan_on_azure_4() {
    assert_azure_types_settle("4.74.0");
}

/// The provider's changelog for 3.15.1 names this regression.
#[test]
#[ignore = "slow"]
fn an_azure_regression_is_reproduced_and_bisected() {
    let report = triage(include_str!("azure-regression.md"), &["--no-minimise"]);
    assert_eq!(
        answer(&report),
        "reproduced 3.14.0 3.15.0 3.15.1",
        "{report:#}"
    );
}
