//! `check` plans only what a change reaches, and an obstacle there costs only what depends on it.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::check::{Repository, lock_file, rows};
use crate::support::finished;

fn edited(base: &str, old: &str, new: &str) -> Repository {
    let repository = Repository::with(&[("main.tf", base)]);
    repository.commit(&[("main.tf", &base.replace(old, new))]);
    repository
}

/// The verdict, the certain changes, and the doubts.
fn outcome(report: &Value) -> String {
    let root = &report["roots"][0];
    let changes = rows(&root["changes"], &["action", "address"]);
    let doubts = rows(&root["doubts"], &["kind", "address"]);
    let verdict = root["verdict"].as_str().unwrap().to_owned();
    [vec![verdict], changes, doubts].concat().join("; ")
}

#[test]
fn what_no_edit_reaches_is_neither_planned_nor_fetched() {
    let base =
        "resource \"terraform_data\" \"a\" {\n  input = 1\n}\nresource \"random_pet\" \"b\" {}\n";
    let root = &edited(base, "= 1", "= 2").check(0)["roots"][0];
    assert_eq!(
        root["coverage"],
        json!({"planned": 1, "exercised": 1, "total": 1})
    );
    assert_eq!(
        root["releases"].as_object().unwrap().keys().collect_vec(),
        ["terraform"]
    );
}

#[test]
fn a_module_that_cannot_be_had_is_a_guess() {
    let base = r#"module "network" {
  source = "./fetched/network"
  size   = 1
}
resource "terraform_data" "a" {
  input            = module.network.subnets[0].id
  triggers_replace = "old"
}
"#;
    let check = |old, new| outcome(&edited(base, old, new).check(0));
    assert_eq!(
        check("\"old\"", "\"new\""),
        "passed; replace terraform_data.a"
    );
    assert!(check("= 1", "= 2").starts_with("inconclusive; not-run module.network"));
    assert!(check("fetched/", "cloned/").starts_with("inconclusive; not-run module.network"));
}

#[test]
fn a_guess_takes_its_shape_from_every_use() {
    let base = r#"variable "settings" {
  type = string
}
data "terraform_remote_state" "shared" {
  backend = "s3"
  config  = { bucket = "b", key = "k" }
}
locals {
  shared  = { outputs = data.terraform_remote_state.shared.outputs }
  subnets = [for zone in local.shared.outputs.zone_list : zone.subnet.cidr]
  owner   = jsondecode(base64decode(local.shared.outputs.document)).team.owner
}
resource "terraform_data" "a" {
  input = [local.subnets, local.owner, jsondecode(var.settings).limits.most, "old"]
}
resource "terraform_data" "b" {
  for_each = try(local.shared.outputs.peers, {})
  input    = [each.value.address.host, terraform_data.a.id]
}
"#;
    let report = edited(base, "\"old\"", "\"new\"").check(0);
    assert_eq!(outcome(&report), "passed; update terraform_data.a");
    assert_eq!(
        rows(&report["roots"][0]["unverified"], &["address"]),
        ["data.terraform_remote_state.shared", "var.settings"]
    );
}

#[test]
fn a_function_of_an_absent_provider_is_a_guess() {
    let base = r#"terraform {
  required_providers {
    acme = { source = "example/acme" }
  }
}
locals {
  parsed = provider::acme::parse("a")
}
resource "terraform_data" "a" {
  input            = local.parsed.region
  triggers_replace = "old"
}
"#;
    let check = |old, new| outcome(&edited(base, old, new).check(0));
    assert_eq!(
        check("\"old\"", "\"new\""),
        "passed; replace terraform_data.a"
    );
    assert!(check("(\"a\")", "(\"b\")").starts_with("inconclusive"));
}

#[test]
fn a_file_that_an_apply_writes_is_no_configuration() {
    let base = r#"resource "local_file" "backend" {
  filename = "${path.module}/backend.tf"
  content  = "terraform {\n  backend \"gcs\" {}\n}\n"
}
resource "terraform_data" "a" {
  triggers_replace = [local_file.backend.filename, "old"]
}
"#;
    let report = edited(base, "\"old\"", "\"new\"").check(0);
    assert_eq!(outcome(&report), "passed; replace terraform_data.a");
}

#[test]
fn a_folder_that_a_provider_packs_is_reached_by_its_files() {
    let main = r#"data "archive_file" "code" {
  type        = "zip"
  source_dir  = "src"
  output_path = "code.zip"
}
resource "terraform_data" "function" {
  input = data.archive_file.code.output_sha
}
"#;
    let repository = Repository::with(&[("main.tf", main), ("src/a.py", "1")]);
    let report = repository.commit(&[("src/a.py", "2")]).check(0);
    assert_eq!(outcome(&report), "passed; update terraform_data.function");
}

#[test]
fn a_later_push_plans_on_the_remembered_base() {
    for depth in ["plan", "apply"] {
        let repository = Repository::with(&[]);
        let root = |value: &str| {
            let unique = repository.path().display();
            format!(
                "# {unique}\nresource \"random_pet\" \"a\" {{}}\nresource \"terraform_data\" \"b\" {{\n  input = [random_pet.a.id, {value}]\n}}\n"
            )
        };
        let settings = format!("[check]\ndepth = \"{depth}\"\n");
        repository.git(&["switch", "main"]);
        repository.commit(&[("main.tf", &root("1")), ("tfsleuth.toml", &settings)]);
        repository.git(&["switch", "--create", "pushes"]);
        let applies = ["2", "3"].map(|value| {
            let mut command = repository.commit(&[("main.tf", &root(value))]).command();
            command.envs([("TFSLEUTH_FRESH", "false"), ("TFSLEUTH_LOG", "debug")]);
            let output = finished(command.args(["--format", "json"]), 0);
            let report = serde_json::from_slice(&output.stdout).unwrap();
            assert_eq!(outcome(&report), "passed; update terraform_data.b");
            String::from_utf8_lossy(&output.stderr)
                .matches("apply took")
                .count()
        });
        assert_eq!(applies[1] + 1, applies[0], "{depth}");
    }
}

#[test]
fn a_run_that_is_stopped_reports_the_roots_that_it_finished() {
    let slow = "resource \"time_sleep\" \"a\" {\n  create_duration = \"50s\"\n}\n";
    let quick = "resource \"terraform_data\" \"a\" {}\n";
    let repository = Repository::with(&[]);
    let setup = "[[roots]]\npath = \"b\"\nsetup = \"seed\"\n";
    repository.commit(&[
        ("a/main.tf", quick),
        ("b/main.tf", quick),
        ("seed/main.tf", slow),
        ("tfsleuth.toml", setup),
    ]);
    let mut command = repository.command();
    command.args(["--format", "json", "--jobs", "1"]);
    let mut child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut log = BufReader::new(child.stderr.take().unwrap())
        .lines()
        .map(Result::unwrap);
    let seen = log
        .by_ref()
        .take_while(|it| !it.starts_with("b: "))
        .collect_vec();
    assert!(seen.contains(&"Checked a, 1 of 2".to_owned()), "{seen:?}");
    finished(
        Command::new("sh").args(["-c", &format!("kill -TERM {}", child.id())]),
        0,
    );
    let output = child.wait_with_output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(
        rows(&report["roots"], &["path", "verdict", "unreached"]),
        ["a passed false", "b inconclusive true"]
    );
    assert_eq!(output.status.code(), Some(143));
}

#[test]
#[ignore = "slow"]
fn forty_aliases_fit_the_default_memory() {
    let root = |name: &str| {
        let block = |index: usize| {
            let region = ["eu-west-1", "us-east-1", "us-west-2"][index % 3];
            format!(
                "provider \"aws\" {{\n  alias  = \"a{index}\"\n  region = \"{region}\"\n  default_tags {{\n    tags = {{ alias = \"{index}\" }}\n  }}\n}}\nresource \"aws_sns_topic\" \"t{index}\" {{\n  provider = aws.a{index}\n  name     = \"{name}{index}\"\n}}\n"
            )
        };
        (0..40).map(block).join("")
    };
    let lock = lock_file("aws", "6.46.0");
    let repository = Repository::with(&[("main.tf", &root("old")), (".terraform.lock.hcl", &lock)]);
    let root = &repository.commit(&[("main.tf", &root("new"))]).check(0)["roots"][0];
    assert_eq!(root["verdict"], "passed", "{root:#}");
    // An answer under another alias's settings would change the region or the tags too.
    assert_eq!(
        rows(&root["changes"], &["action", "attributes"]),
        ["replace [\"name\"]"; 40]
    );
}

#[test]
fn a_block_that_fails_on_the_base_costs_only_what_depends_on_it() {
    let base = r#"locals {
  script = file("fetched/start.tftpl")
}
resource "terraform_data" "a" {
  input            = local.script
  triggers_replace = "old"
}
"#;
    let report = edited(base, "\"old\"", "\"new\"").check(0);
    assert_eq!(outcome(&report), "passed; replace terraform_data.a");
    assert!(
        report["roots"][0]["unverified"][0]["reason"]
            .as_str()
            .unwrap()
            .contains("no file exists")
    );
    let resting = edited(base, "local.script", "upper(local.script)").check(0);
    assert_eq!(resting["roots"][0]["changes"], json!([]));
    assert_eq!(
        rows(&resting["roots"][0]["possible_changes"], &["depends_on"]),
        [r#"["local.script"]"#]
    );
}

#[test]
fn a_version_file_that_another_root_refuses_fails_nothing() {
    let repository = Repository::with(&[
        (".tool-versions", "terraform 0.11.14\n"),
        (
            "a/main.tf",
            "terraform {\n  required_version = \">= 1.5\"\n}\n",
        ),
        ("b/main.tf", "output \"a\" {\n  value = \"a\"\n}\n"),
    ]);
    let head = "resource \"terraform_data\" \"a\" {\n  input = upper(\"a\")\n}\n";
    let report = repository.commit(&[("b/new.tf", head)]).check(0);
    assert_eq!(outcome(&report), "passed; create terraform_data.a");
}

#[test]
fn a_large_base_is_built_in_batches_that_add_up_to_its_state() {
    let link = |index: usize| {
        let earlier = if index == 0 {
            "\"old\"".to_owned()
        } else {
            format!("module.m{}.id", index - 1)
        };
        format!("module \"m{index}\" {{\n  source = \"./m\"\n  value  = {earlier}\n}}\n")
    };
    let main = (0..4).map(link).join("")
        + "output \"last\" {\n  value = module.m3.id\n}\noutput \"fixed\" {\n  value = module.m0.kept\n}\n";
    let module = r#"variable "value" {}
resource "terraform_data" "many" {
  count = 100
  input = try(var.value == null, false)
}
resource "terraform_data" "one" {
  triggers_replace = [var.value, terraform_data.many[*].id]
}
output "id" { value = terraform_data.one.id }
output "kept" { value = terraform_data.many[0].id }
"#;
    let settings = ("tfsleuth.toml", "[check]\ndepth = \"plan\"\n");
    let repository = Repository::with(&[("main.tf", &main), ("m/main.tf", module), settings]);
    let mut command = repository
        .commit(&[("main.tf", &main.replace("old", "new"))])
        .command();
    let output = finished(
        command
            .env("TFSLEUTH_LOG", "debug")
            .args(["--format", "json"]),
        0,
    );
    let log = String::from_utf8_lossy(&output.stderr);
    assert!(
        log.matches("apply took").count() >= 3 && log.contains("changes []"),
        "{log}"
    );
    let root = &serde_json::from_slice::<Value>(&output.stdout).unwrap()["roots"][0];
    let replaced = rows(&root["changes"], &["action", "address"])
        .into_iter()
        .filter(|it| it.starts_with("replace"));
    assert_eq!(replaced.count(), 4);
    assert_eq!(root["changed_outputs"], json!(["last"]));
}

#[test]
fn a_file_that_the_pipeline_supplies_does_not_fail_a_bump() {
    let root = |version: &str, mistake: &str| {
        format!(
            "terraform {{\n  required_providers {{\n    local = {{ source = \"hashicorp/local\", version = \"{version}\" }}\n  }}\n}}\n\
            data \"local_file\" \"a\" {{\n  filename = \"generated/environment\"\n}}\n\
            resource \"terraform_data\" \"a\" {{\n  input = data.local_file.a.content\n{mistake}}}\n"
        )
    };
    let repository = Repository::with(&[("main.tf", &root("2.9.0", "  nothing = 1\n"))]);
    let report = repository
        .commit(&[("main.tf", &root("2.4.1", ""))])
        .check(0);
    assert_eq!(report["verdict"], "inconclusive");
}

#[test]
#[ignore = "slow"]
fn what_a_new_resource_needs_is_built_inside_a_repeated_module() {
    let group = "resource \"aws_cloudwatch_log_group\" \"a\" {\n  name = \"a\"\n}\n";
    let query = "resource \"aws_cloudwatch_query_definition\" \"a\" {\n  name            = \"a\"\n  query_string    = \"fields @timestamp\"\n  log_group_names = [aws_cloudwatch_log_group.a.name]\n}\n";
    let repository = Repository::with(&[
        (
            "main.tf",
            "module \"m\" {\n  source = \"./m\"\n  count  = 1\n}\n",
        ),
        ("m/main.tf", group),
        (".terraform.lock.hcl", &lock_file("aws", "6.46.0")),
    ]);
    let report = repository.commit(&[("m/query.tf", query)]).check(0);
    assert_eq!(
        outcome(&report),
        "passed; create module.m[0].aws_cloudwatch_query_definition.a"
    );
    assert!(report["roots"][0]["coverage"]["exercised"].as_u64() >= Some(1));
}
