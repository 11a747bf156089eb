//! Signing providers in with no account.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::support::check::{Repository, lock_file, rows};
use crate::support::{folder_with, report_of, tfsleuth};

fn project_file(path: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()
}

fn notes(root: &Value) -> String {
    root["notes"].to_string()
}

#[test]
fn a_provider_sees_no_variable_of_anothers_whether_or_not_it_is_hosted() {
    let is_unset = |name: &str, flags: &[&str]| {
        let main = format!(
            "data \"external\" \"a\" {{\n  program = [\"sh\", \"-c\", \"test -z \\\"${name}\\\" && echo {{}}\"]\n}}\n\
             resource \"terraform_data\" \"a\" {{\n  input = data.external.a.result\n}}\n"
        );
        let folder = folder_with(&[("main.tf", &main)]);
        let mut command = tfsleuth();
        let command = command
            .current_dir(folder.path())
            .args(["check", "--format", "json"]);
        let report: Value =
            serde_json::from_slice(&command.args(flags).output().unwrap().stdout).unwrap();
        let root = &report["roots"][0];
        root["verdict"] == "passed" && rows(&root["unverified"], &["address"]).is_empty()
    };
    for flags in [&[][..], &["--no-provider-host"]] {
        assert!(is_unset(
            "ARM_CLIENT_ID$AWS_ACCESS_KEY_ID$VAULT_TOKEN",
            flags
        ));
        assert!(!is_unset("HTTPS_PROXY", flags));
    }
}

#[test]
fn every_provider_in_the_manual_is_tried_daily() {
    let manual = project_file("docs/environments.md");
    let table = manual
        .lines()
        .skip_while(|it| !it.starts_with("| Provider | Releases"));
    let cells = table.skip(2).map_while(|it| it.split('|').nth(1));
    let listed: BTreeSet<_> = cells
        .flat_map(|it| it.trim().split(", "))
        .map(str::to_owned)
        .collect();
    let folders =
        fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/providers")).unwrap();
    let tried = folders.map(|it| it.unwrap().file_name().into_string().unwrap());
    assert_eq!(listed, tried.collect());
}

#[test]
fn only_the_program_is_there_for_cargo_to_install() {
    let fuzzers = project_file("fuzz/Cargo.toml");
    assert!(fuzzers.contains("[[example]]") && !fuzzers.contains("[[bin]]"));
}

#[test]
#[ignore = "slow"]
fn each_provider_that_conda_forge_has_signs_in_and_plans() {
    for name in "azuread cloudflare consul datadog digitalocean dns docker github gitlab grafana helm keycloak \
                 openstack pagerduty postgresql restapi"
        .split_whitespace()
    {
        let mut command = tfsleuth();
        let root = project_file(&format!("tests/providers/{name}/main.tf"));
        let folder = folder_with(&[("main.tf", &root), ("tfsleuth.toml", "[check]\ndepth = \"plan\"\n")]);
        let root = &report_of(command.current_dir(folder.path()).arg("check"), 0)["roots"][0];
        assert_eq!(root["verdict"], "passed", "{name}: {root:#}");
        assert_eq!(root["coverage"]["planned"], 1, "{name}");
        assert!(!notes(root).contains("could not sign in"), "{name}: {}", notes(root));
    }
}

#[test]
#[ignore = "slow"]
fn a_variable_that_a_release_refuses_is_withheld_from_it() {
    // With these, 4.74.0 behaves as 5.0.0 does, and its row is wrong for it.
    let settings = "[[services]]\nname = \"idle\"\nproviders = [\"acme/unused\"]\ncommand = [\"true\"]\nport = 2400\n\
                    variables = { ARM_FIVEPOINTZERO_BETA = \"true\", ARM_SKIP_PROVIDER_REGISTRATION = \"\" }\n";
    let main = project_file("tests/providers/azurerm/main.tf");
    let repository = Repository::with(&[
        ("main.tf", &main),
        ("tfsleuth.toml", settings),
        (".terraform.lock.hcl", &lock_file("azurerm", "4.74.0")),
    ]);
    let report = repository
        .commit(&[("main.tf", &main.replace("westeurope", "northeurope"))])
        .check(0);
    let root = &report["roots"][0];
    assert_eq!(rows(&root["changes"], &["action"]), ["replace"], "{root:#}");
    assert!(!notes(root).contains("could not sign in"));
}

#[test]
#[ignore = "slow"]
fn a_setting_that_a_provider_refuses_does_not_pass_and_its_complaint_is_quoted() {
    let main = project_file("tests/providers/aws/main.tf");
    let region = |it: &str| format!("{main}provider \"aws\" {{\n  region = \"{it}\"\n}}\n");
    let lock = lock_file("aws", "6.46.0");
    let repository = Repository::with(&[
        ("main.tf", &region("eu-west-1")),
        (".terraform.lock.hcl", &lock),
    ]);
    let report = repository
        .commit(&[("main.tf", &region("nowhere"))])
        .check(0);
    assert_eq!(report["verdict"], "inconclusive");
    assert!(
        report["roots"][0]["doubts"]
            .to_string()
            .contains("invalid AWS Region")
    );
}

#[test]
#[ignore = "slow"]
fn a_provider_that_cannot_sign_in_has_its_complaint_quoted() {
    let main = "terraform {\n  required_providers {\n    heroku = { source = \"heroku/heroku\" }\n  }\n}\n\
                provider \"heroku\" {\n  headers = \"not json\"\n}\n\
                resource \"heroku_pipeline\" \"a\" {\n  name = \"daily\"\n}\n";
    let folder = folder_with(&[("main.tf", main)]);
    let root = &report_of(tfsleuth().current_dir(folder.path()).arg("check"), 0)["roots"][0];
    assert!(
        notes(root).contains("It said: invalid character"),
        "{root:#}"
    );
}
