//! `tfsleuth release-check`, with real releases.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::history::git;
use crate::support::release::provider_executable;
use crate::support::{finished, folder_with, report_of, tfsleuth, write_files};

/// tls 4.2.0 replaces it, and 4.2.1 does not.
pub(crate) const CERTIFICATE: &str = r#"resource "tls_private_key" "key" {
  algorithm = "ED25519"
}

resource "tls_self_signed_cert" "site" {
  private_key_pem       = tls_private_key.key.private_key_pem
  validity_period_hours = 240
  allowed_uses          = ["server_auth"]
}
"#;
const KEY: &str = "resource \"tls_private_key\" \"key\" {\n  algorithm = \"ECDSA\"\n}\n";
const PLANS_ONLY: &str = "[release_check]\napply_time = \"0s\"\n";
const PASSWORD: &str = "resource \"random_password\" \"key\" {\n  length = 96\n}\n";

pub(crate) fn page(examples: &[&str]) -> String {
    let fenced = examples
        .iter()
        .map(|it| format!("Example:\n\n```terraform\n{it}```\n\n"));
    fenced.collect()
}

fn release_check(folder: &Path, arguments: &str) -> Command {
    let mut command = tfsleuth();
    command
        .current_dir(folder)
        .arg("release-check")
        .args(arguments.split(' '));
    command
}

/// Each finding with this verdict, as `KIND SUBJECT ATTRIBUTES`.
fn findings(report: &Value, verdict: &str) -> Vec<String> {
    let all = report["findings"].as_array().unwrap().iter();
    let line = |it: &Value| {
        format!("{} {} {}", it["kind"], it["subject"], it["attributes"]).replace('"', "")
    };
    all.filter(|it| it["verdict"] == verdict)
        .map(line)
        .collect()
}

fn printed(command: &mut Command, status: i32) -> String {
    String::from_utf8(finished(command, status).stdout).unwrap()
}

#[test]
fn equal_replacements_are_one_finding_with_the_smallest_configuration() {
    let larger =
        format!("{CERTIFICATE}{}", KEY.replace("\"key\"", "\"bystander\"")).replace("240", "2400");
    let folder = folder_with(&[
        ("docs/cert.md", &page(&[&larger, KEY])),
        ("own/main.tf", CERTIFICATE),
    ]);
    let report = report_of(
        &mut release_check(folder.path(), "hashicorp/tls 4.1.0 4.2.0 docs own"),
        1,
    );
    let found = &report["findings"][0];
    assert_eq!(
        findings(&report, "breaks"),
        ["replace tls_self_signed_cert [max_path_length]"],
        "{report:#}"
    );
    assert_eq!(
        [&report["verdict"], &found["occurrences"]],
        [&json!("breaks"), &json!(2)]
    );
    let configuration = found["configuration"].as_str().unwrap();
    assert!(configuration.starts_with(CERTIFICATE), "{configuration}");
    assert_eq!(
        report["coverage"]["covered_types"],
        json!(["tls_private_key", "tls_self_signed_cert"])
    );

    let fixed = report_of(
        &mut release_check(folder.path(), "hashicorp/tls 4.1.0 4.2.1 docs own"),
        0,
    );
    assert_eq!(
        [&fixed["verdict"], &fixed["coverage"]["judged"]],
        [&json!("safe"), &json!(3)],
        "{fixed:#}"
    );
}

#[test]
fn a_fragment_is_completed_and_what_fails_already_costs_only_itself() {
    let examples = [
        "resource \"local_file\" \"a\" {\n  filename = \"${aws_s3_bucket.b.id}-${var.name}\"\n  ...\n}\n",
        "resource \"local_nonsense\" \"a\" {}\n",
        "resource \"local_file\" \"a\" {\n  filename = \"a\"\n  content = file(\"b.txt\")\n}\n\nresource \"local_file\" \"b\" {\n  colour = 1\n}\n",
        "resource \"local_file\" \"a\" {{{ = \n",
    ];
    let folder = folder_with(&[("file.md", &page(&examples))]);
    let report = report_of(
        &mut release_check(folder.path(), "hashicorp/local 2.1.0 2.2.0 file.md"),
        1,
    );
    let breaks = report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|it| it["verdict"] == "breaks");
    assert!(breaks.clone().count() > 0, "{report:#}");
    for finding in breaks {
        assert_eq!(
            [&finding["kind"], &finding["examples"]],
            [&json!("invalid"), &json!(["file.md:3"])],
            "{report:#}"
        );
    }
    let failed: std::collections::BTreeSet<_> =
        (report["failed_already"].as_array().unwrap().iter())
            .map(|it| it["example"].as_str().unwrap())
            .collect();
    assert_eq!(
        Vec::from_iter(failed),
        ["file.md:12", "file.md:18", "file.md:31"],
        "{report:#}"
    );
    assert_eq!(report["coverage"]["judged"], 2);
}

#[test]
fn a_root_with_modules_and_variable_files_runs_whole() {
    let module = CERTIFICATE.replace("240", "var.hours") + "variable \"hours\" {}\n";
    let folder = folder_with(&[
        (
            "main.tf",
            "variable \"hours\" {}\nmodule \"site\" {\n  source = \"./site\"\n  hours = var.hours\n}\n",
        ),
        ("terraform.tfvars", "hours = 24\n"),
        ("site/main.tf", &module),
    ]);
    let report = report_of(
        &mut release_check(folder.path(), "hashicorp/tls 4.1.0 4.2.0 ."),
        1,
    );
    assert_eq!(
        findings(&report, "breaks"),
        ["replace tls_self_signed_cert [max_path_length]"],
        "{report:#}"
    );
}

#[test]
fn a_schema_break_needs_no_example_and_can_be_accepted_for_its_release() {
    let folder = folder_with(&[("key.md", &page(&[KEY]))]);
    let build = provider_executable("tls", "4.0.4");
    let to_build = || {
        release_check(
            folder.path(),
            &format!("hashicorp/tls 3.1.0 {} key.md", build.display()),
        )
    };
    let read_only = "schema tls_self_signed_cert [key_algorithm]".to_owned();
    assert!(findings(&report_of(&mut to_build(), 1), "breaks").contains(&read_only));
    let guide = printed(to_build().args(["--upgrade-guide", "--format=markdown"]), 1);
    assert!(
        guide.contains("`tls_self_signed_cert`\n\n- ")
            && guide.contains("- `key_algorithm` can no longer be set."),
        "{guide}"
    );

    let text = printed(to_build().arg("--format=markdown"), 1);
    let entry = text
        .split("```toml\n")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap();
    for (release, status) in [("3.1.0", 1), ("4.0.0", 0)] {
        write_files(
            folder.path(),
            &[("tfsleuth.toml", &entry.replace("4.0.0", release))],
        );
        let report = report_of(&mut to_build(), status);
        assert_eq!(
            findings(&report, "changes").contains(&read_only),
            status == 0
        );
    }

    // Between two releases, a type that the corpus lacks is not the reader's concern.
    std::fs::remove_file(folder.path().join("tfsleuth.toml")).unwrap();
    let report = report_of(
        &mut release_check(folder.path(), "hashicorp/tls 3.1.0 4.0.4 key.md"),
        0,
    );
    assert!(findings(&report, "safe").contains(&read_only), "{report:#}");
}

#[test]
fn an_apply_and_a_saved_reproduction_show_what_no_plan_does() {
    let folder = folder_with(&[
        ("corpus/password.md", &page(&[PASSWORD])),
        ("corpus/12/main.tf", PASSWORD),
        (
            "corpus/12/tfsleuth.toml",
            "[bisect]\nbad = \"3.5.0\"\nexpect = \"Hash Generation Error\"\n",
        ),
    ]);
    let build = provider_executable("random", "3.5.0");
    let broken = format!("hashicorp/random 3.5.1 {} corpus", build.display());
    let report = report_of(&mut release_check(folder.path(), &broken), 1);
    assert_eq!(
        findings(&report, "breaks"),
        ["bug-is-back corpus/12 []", "apply random_password []"],
        "{report:#}"
    );
    let report = report_of(
        &mut release_check(folder.path(), "hashicorp/random 3.5.1 3.6.0 corpus"),
        0,
    );
    let coverage = &report["coverage"];
    assert_eq!(
        [&coverage["applied"], &coverage["reproductions"]],
        [1, 1],
        "{report:#}"
    );
}

#[test]
fn the_default_corpus_is_the_docs_at_the_old_tag_and_touched_types_go_first() {
    let folder = folder_with(&[
        ("docs/resources/a_key.md", &page(&[KEY])),
        ("docs/resources/self_signed_cert.md", &page(&[CERTIFICATE])),
        (
            "docs/guides/old.md",
            &page(&["resource \"tls_gone\" \"a\" {}\n"]),
        ),
    ]);
    let top = folder.path();
    for step in ["init", "add --all", "commit -m release"] {
        git(top, step);
    }
    let output = finished(&mut release_check(top, "hashicorp/tls 4.1.0 4.2.0"), 2);
    assert!(String::from_utf8_lossy(&output.stderr).contains("origin tag v4.1.0"));
    write_files(
        top,
        &[("internal/provider/resource_self_signed_cert.go", "")],
    );
    for step in ["tag v4.1.0", "rm -r docs", "add --all", "commit -m change"] {
        git(top, step);
    }
    let first = |flags: &str| {
        release_check(
            top,
            &format!("hashicorp/tls 4.1.0 4.2.0 --shard 1/2{flags}"),
        )
    };
    assert_eq!(
        report_of(&mut first(""), 0)["coverage"]["covered_types"],
        json!(["tls_private_key"])
    );
    let report = report_of(&mut first(" --base v4.1.0"), 1);
    assert_eq!(
        [&report["touched_types"], &report["failed_already"]],
        [&json!(["tls_self_signed_cert"]), &json!([])]
    );
}

#[test]
fn a_build_that_does_not_start_breaks_and_a_corpus_that_runs_nothing_is_not_safe() {
    let folder = folder_with(&[
        ("key.md", &page(&[KEY])),
        ("other.md", &page(&[PASSWORD])),
        ("script", "#!/bin/sh\necho hello\n"),
    ]);
    let report = report_of(
        &mut release_check(folder.path(), "hashicorp/tls 4.1.0 script key.md"),
        1,
    );
    assert_eq!(
        findings(&report, "breaks"),
        ["crash provider []"],
        "{report:#}"
    );
    let report = report_of(
        &mut release_check(folder.path(), "hashicorp/tls 4.1.0 4.2.0 other.md"),
        0,
    );
    assert_eq!(report["verdict"], "inconclusive");
}

#[test]
fn a_resource_with_no_instance_shows_nothing_and_a_secret_is_not_shown() {
    let unused = "resource \"tls_private_key\" \"key\" {\n  count = 0\n  algorithm = \"RSA\"\n}\n";
    let secret = CERTIFICATE.replace("= 240\n", "= 240\n  subject { organization = var.org }\n")
        + "variable \"org\" {\n  sensitive = true\n  default = \"quokka-zebra-991\"\n}\n";
    let folder = folder_with(&[
        ("unused/main.tf", unused),
        ("secret/main.tf", &secret),
        ("twins/a.tf", &secret),
        ("twins/b.tf", KEY),
    ]);
    let of = |corpus, status| {
        report_of(
            &mut release_check(
                folder.path(),
                &format!("hashicorp/tls 4.1.0 4.2.0 {corpus}"),
            ),
            status,
        )
    };
    assert_eq!(of("unused", 0)["verdict"], "inconclusive");
    for corpus in ["secret", "twins"] {
        let report = of(corpus, 1).to_string();
        assert!(
            report.contains("var.org") && !report.contains("quokka"),
            "{report}"
        );
    }
}

#[test]
fn bad_input_is_named() {
    let folder = folder_with(&[("main.tf", KEY), ("empty.md", "Nothing.\n")]);
    for (arguments, cause) in [
        ("4.1 4.2.0 .", "\"4.1\" is not a version"),
        ("4.1.0 4.2 .", "4.2 is neither a version"),
        ("4.1.0 4.99.0 .", "no release 4.99.0 of hashicorp/tls"),
        ("4.1.0 4.2.0 absent", "absent"),
        ("4.1.0 4.2.0 main.tf", "give its folder"),
        ("4.1.0 4.2.0 empty.md", "empty.md holds no configuration"),
        (
            "4.1.0 4.2.0 . --no-provider-host",
            "needs the provider host",
        ),
        ("4.1.0 4.2.0", "in no git repository"),
    ] {
        let output = finished(
            &mut release_check(folder.path(), &format!("hashicorp/tls {arguments}")),
            2,
        );
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(said.contains(cause), "{arguments}: {said}");
    }
}

/// helm 3 upgrades a release's `metadata`, which nothing here reads and a simulated state lacks.
#[test]
fn an_error_that_only_a_sparse_state_has_is_no_break() {
    let release = "resource \"helm_release\" \"a\" {\n  name = \"a\"\n  chart = \"b\"\n  repository = \"https://charts.example.test\"\n}\n";
    let folder = folder_with(&[("own/main.tf", release), ("tfsleuth.toml", PLANS_ONLY)]);
    let report = report_of(
        &mut release_check(folder.path(), "hashicorp/helm 2.17.0 3.0.2 own"),
        0,
    );
    assert_eq!(
        report["coverage"]["covered_types"],
        json!(["helm_release"]),
        "{report:#}"
    );
    assert!(
        findings(&report, "changes").contains(&"schema helm_release [upgrade_install]".to_owned())
    );
}

/// helm 3.0.2 takes a chart that is not known yet for an empty one.
#[test]
fn a_pages_example_is_also_planned_on_unknown_values() {
    let release = "resource \"helm_release\" \"a\" {\n  name = \"a\"\n  chart = \"./chart\"\n}\n";
    let folder = folder_with(&[
        ("release.md", &page(&[release])),
        ("tfsleuth.toml", PLANS_ONLY),
    ]);
    let report = report_of(
        &mut release_check(folder.path(), "hashicorp/helm 2.17.0 3.0.2 release.md"),
        1,
    );
    assert!(
        findings(&report, "breaks").contains(&"invalid helm_release []".to_owned()),
        "{report:#}"
    );
}

/// helm 3 looks for a chart's folder as it plans, where helm 2 does not.
#[test]
fn a_resource_that_only_the_old_release_can_plan_here_is_not_safe() {
    let release = "resource \"helm_release\" \"a\" {\n  name = \"a\"\n  chart = \"./absent\"\n}\n";
    let folder = folder_with(&[("own/main.tf", release), ("tfsleuth.toml", PLANS_ONLY)]);
    let report = report_of(
        &mut release_check(folder.path(), "hashicorp/helm 2.17.0 3.0.2 own"),
        0,
    );
    assert_eq!(
        [&report["verdict"], &report["not_judged"][0]["example"]],
        ["inconclusive", "own"],
        "{report:#}"
    );
}

#[test]
#[ignore = "needs google: .ci/slow"]
fn google_replaces_secret_versions_in_one_release_only() {
    let version = "resource \"google_secret_manager_secret_version\" \"a\" {\n  secret = google_secret_manager_secret.a.id\n  secret_data = \"text\"\n}\n";
    let folder = folder_with(&[("version.md", &page(&[version]))]);
    let to = |new, status| {
        report_of(
            &mut release_check(
                folder.path(),
                &format!("hashicorp/google 6.48.0 {new} version.md"),
            ),
            status,
        )
    };
    assert_eq!(
        findings(&to("6.49.0", 1), "breaks"),
        ["replace google_secret_manager_secret_version [secret_data_wo_version]"]
    );
    assert_eq!(to("6.49.1", 0)["verdict"], "safe");
}

/// google 6.26.0 reads a field of the operation that the stand-in leaves out.
#[test]
#[ignore = "needs google: .ci/slow"]
fn an_error_about_a_stand_ins_answer_is_only_possible() {
    let policy = "resource \"google_compute_firewall_policy\" \"a\" {\n  parent = \"organizations/1\"\n  short_name = \"a\"\n}\n";
    let folder = folder_with(&[("policy.md", &page(&[policy]))]);
    let report = report_of(
        &mut release_check(folder.path(), "hashicorp/google 6.25.0 6.26.0 policy.md"),
        0,
    );
    assert_eq!(
        findings(&report, "inconclusive"),
        ["apply google_compute_firewall_policy []"],
        "{report:#}"
    );
}

#[test]
#[ignore = "needs aws: .ci/slow"]
fn a_release_that_refuses_only_unknown_values_breaks() {
    let cluster = r#"resource "aws_odb_cloud_vm_cluster" "a" {
  display_name                    = "a"
  cloud_exadata_infrastructure_id = "exa_0123456789"
  odb_network_id                  = "odbnet_0123456789"
  cpu_core_count                  = 4
  gi_version                      = "23.0.0.0"
  hostname_prefix                 = "a"
  ssh_public_keys                 = ["key"]
  db_servers                      = ["one", "two"]
  data_collection_options {
    is_diagnostics_events_enabled = false
    is_health_monitoring_enabled  = false
    is_incident_logs_enabled      = false
  }
}
"#;
    let folder = folder_with(&[
        ("cluster.md", &page(&[cluster])),
        ("tfsleuth.toml", PLANS_ONLY),
    ]);
    let report = report_of(
        &mut release_check(folder.path(), "hashicorp/aws 6.21.0 6.22.0 cluster.md"),
        1,
    );
    assert_eq!(
        findings(&report, "breaks"),
        ["invalid aws_odb_cloud_vm_cluster []"],
        "{report:#}"
    );
    assert!(
        report["findings"][0]["configuration"]
            .as_str()
            .unwrap()
            .contains("timestamp()")
    );
}

#[test]
#[ignore = "needs aws and moto: .ci/slow"]
fn a_create_that_the_service_lacks_still_breaks_if_it_fails_before_its_request() {
    let policy = r#"resource "aws_cloudfront_continuous_deployment_policy" "a" {
  enabled = false
  staging_distribution_dns_names {
    items    = ["a.cloudfront.net"]
    quantity = 1
  }
}
"#;
    let folder = folder_with(&[("policy.md", &page(&[policy]))]);
    let to = |arguments, status| report_of(&mut release_check(folder.path(), arguments), status);
    let report = to("hashicorp/aws 6.16.0 6.17.0 policy.md", 1);
    assert_eq!(
        findings(&report, "breaks"),
        ["apply aws_cloudfront_continuous_deployment_policy []"],
        "{report:#}"
    );
    assert_eq!(
        to("hashicorp/aws 6.16.0 6.21.0 policy.md", 0)["coverage"]["applied"],
        0
    );
}
