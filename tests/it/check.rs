//! What `check` finds, on git repositories with real providers.

use serde_json::{Value, json};

use crate::support::check::{Repository, lock_file, rows};
use crate::support::{finished, folder_with, report_of, tfsleuth};

const LOCK: &str = ".terraform.lock.hcl";

fn pet(name: &str, length: u32) -> String {
    format!("resource \"random_pet\" \"{name}\" {{\n  length = {length}\n}}\n")
}

fn changes(root: &Value) -> Vec<String> {
    rows(&root["changes"], &["action", "address"])
}

fn diagnostics(root: &Value) -> Vec<String> {
    rows(
        &root["diagnostics"],
        &["severity", "step", "file", "line", "new"],
    )
}

/// Fails only when applied: its folder is a file.
const UNWRITABLE: &str =
    "resource \"local_file\" \"bad\" {\n  filename = \"main.tf/inside\"\n  content  = \"a\"\n}\n";

#[test]
fn a_rename_is_a_deletion_unless_it_is_moved() {
    let repository = Repository::with(&[("main.tf", &pet("old", 2))]);
    let report = repository.commit(&[("main.tf", &pet("new", 2))]).check(0);
    assert_eq!(report["verdict"], "passed", "{report:#}");
    assert_eq!(
        changes(&report["roots"][0]),
        ["create random_pet.new", "delete random_pet.old"]
    );

    repository
        .commit(&[("tfsleuth.toml", "[check]\ndeletions = \"fail\"\n")])
        .check(1);

    let moved = "moved {\n  from = random_pet.old\n  to   = random_pet.new\n}\n";
    let root = &repository.commit(&[("moved.tf", moved)]).check(0)["roots"][0];
    assert_eq!(changes(root), ["move random_pet.new"]);
    assert_eq!(root["depth"], "apply");
    assert_eq!(
        root["coverage"],
        json!({"planned": 1, "exercised": 1, "total": 1})
    );
}

#[test]
fn a_shared_module_checks_its_callers_and_no_other_root() {
    let caller = "module \"pet\" {\n  source = \"../../shared\"\n}\n";
    let repository = Repository::with(&[
        ("envs/a/main.tf", caller),
        (
            "envs/b/main.tf.json",
            r#"{"module": {"pet": {"source": "../../shared"}}}"#,
        ),
        ("envs/c/main.tf", &pet("own", 2)),
        ("shared/main.tf", &pet("this", 2)),
    ]);
    let report = repository
        .commit(&[
            ("shared/main.tf", &pet("this", 3)),
            ("envs/c/README.md", ""),
        ])
        .check(0);
    assert_eq!(
        rows(&report["roots"], &["path", "verdict"]),
        ["envs/a passed", "envs/b passed"]
    );
    assert_eq!(report["unaffected"], 1);
    assert_eq!(
        rows(
            &report["roots"][1]["changes"],
            &["action", "address", "forced_by", "file"]
        ),
        ["replace module.pet.random_pet.this [\"length\"] shared/main.tf"]
    );
    let second = report_of(repository.command().args(["--shard", "2/2"]), 0);
    assert_eq!(rows(&second["roots"], &["path"]), ["envs/b"]);
}

#[test]
fn a_mistake_that_only_apply_shows_fails_at_its_line() {
    let base = format!(
        "terraform {{\n  backend \"s3\" {{\n    bucket = \"state\"\n  }}\n}}\n{}",
        pet("a", 2)
    );
    let repository = Repository::with(&[("infra/main.tf", &base)]);
    let report = repository
        .commit(&[("infra/main.tf", &format!("{base}{UNWRITABLE}"))])
        .check(1);
    assert_eq!(
        diagnostics(&report["roots"][0]),
        ["error apply infra/main.tf 9 true"]
    );

    let sarif = finished(repository.command().args(["--format", "sarif"]), 1).stdout;
    let sarif: Value = serde_json::from_slice(&sarif).unwrap();
    assert_eq!(
        sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"],
        json!({"artifactLocation": {"uri": "infra/main.tf"}, "region": {"startLine": 9}})
    );
}

#[test]
fn a_provider_bump_that_breaks_is_bisected() {
    let repository = Repository::with(&[
        (
            "main.tf",
            "resource \"local_file\" \"a\" {\n  filename = \"a.txt\"\n}\n",
        ),
        (LOCK, &lock_file("local", "2.1.0")),
    ]);
    let report = repository
        .commit(&[(LOCK, &lock_file("local", "2.9.0"))])
        .check(1);
    let bisection = &report["roots"][0]["bisection"];
    assert_eq!(
        [&bisection["last_good"], &bisection["first_bad"]],
        ["2.1.0", "2.2.0"],
        "{report:#}"
    );
}

#[test]
fn a_bump_to_a_release_that_cannot_be_had_is_no_pass() {
    let repository = Repository::with(&[
        ("main.tf", &pet("a", 2)),
        (LOCK, &lock_file("random", "3.6.0")),
    ]);
    let root = &repository
        .commit(&[(LOCK, &lock_file("random", "3.6.99"))])
        .check(0)["roots"][0];
    assert_eq!(root["verdict"], "inconclusive");
    assert!(
        root["notes"][0].as_str().unwrap().contains("nearest"),
        "{root:#}"
    );
}

#[test]
fn an_error_that_the_base_has_too_is_not_new_and_keeps_its_block_from_passing() {
    let invalid = "output \"a\" {\n  value = var.missing\n}\n";
    let check = |head: &str| {
        let repository = Repository::with(&[("main.tf", invalid)]);
        repository.commit(&[("main.tf", head)]).check(0)
    };
    let report = check(&format!(
        "# moved down\n{}",
        invalid.replace("\n}", "\n\n  description = \"a\"\n}")
    ));
    assert_eq!(report["verdict"], "inconclusive");
    assert_eq!(
        diagnostics(&report["roots"][0]),
        ["error validate main.tf 3 false"]
    );
    let elsewhere = check(&format!("{invalid}{}", pet("a", 2)));
    assert_eq!(elsewhere["verdict"], "passed", "no edit reaches it");
}

#[test]
fn a_broken_base_neither_passes_nor_hides_a_new_error() {
    let repository = Repository::with(&[("main.tf", "resource {")]);
    let mended = repository.commit(&[("main.tf", &pet("a", 2))]).check(0);
    assert_eq!(mended["verdict"], "inconclusive");
    repository.commit(&[("main.tf", UNWRITABLE)]).check(1);
}

#[test]
fn remote_state_and_variables_get_placeholders_and_an_import_is_planned() {
    let base = r#"variable "size" {
  type = object({ words = number })
}
data "terraform_remote_state" "network" {
  backend = "s3"
  config  = { bucket = "state", key = "network" }
}
locals {
  network = data.terraform_remote_state.network.outputs
}
resource "random_pet" "a" {
  count   = length(data.terraform_remote_state.network.outputs.subnet_ids)
  length  = var.size.words
  keepers = { vpc = local.network.vpc_id }
}
"#;
    let import = "import {\n  to = random_id.old\n  id = \"p-9hUg\"\n}\nresource \"random_id\" \"old\" {\n  byte_length = 4\n}\n";
    let repository = Repository::with(&[("main.tf", base)]);
    let root = &repository.commit(&[("import.tf", import)]).check(0)["roots"][0];
    assert_eq!(
        [&root["verdict"], &root["depth"]],
        ["passed", "apply"],
        "{root:#}"
    );
    assert_eq!(changes(root), ["import random_id.old"]);
    assert_eq!(
        root["coverage"],
        json!({"planned": 1, "exercised": 1, "total": 1})
    );
    assert_eq!(root["unverified"], json!([]), "no edit depends on them");
}

#[test]
fn what_rests_on_a_placeholder_is_unverified_and_never_failed() {
    let settings = ("tfsleuth.toml", "[check]\ndeletions = \"fail\"\n");
    let repository = Repository::with(&[("main.tf", &pet("a", 2)), settings]);
    let head = "variable \"words\" {\n  type = number\n}\nvariable \"shape\" {}\nresource \"random_pet\" \"a\" {\n  length = var.words\n}\nresource \"random_pet\" \"b\" {\n  prefix = jsondecode(var.shape).prefix\n}\n";
    let root = &repository.commit(&[("main.tf", head)]).check(1)["roots"][0];
    // The gate refuses a replacement that it cannot rule out.
    assert_eq!(root["verdict"], "inconclusive");
    assert_eq!(
        rows(&root["possible_changes"], &["action", "depends_on"]),
        ["replace [\"var.words\"]"],
        "{root:#}"
    );
    assert!(rows(&root["unverified"], &["address"]).contains(&"var.shape".to_owned()));
}

#[test]
fn a_provider_that_cannot_be_had_costs_only_its_own_resources() {
    let other = "terraform {\n  required_providers {\n    acme = { source = \"example/acme\" }\n  }\n}\nprovider \"acme\" {}\nresource \"acme_site\" \"a\" {\n  for_each = toset([\"x\"])\n  name     = each.key\n}\noutput \"name\" {\n  value = acme_site.a[\"x\"].name\n}\n";
    let repository = Repository::with(&[("other.tf", other), ("main.tf", &pet("a", 2))]);
    let root = &repository.commit(&[("main.tf", &pet("a", 3))]).check(0)["roots"][0];
    assert_eq!(root["verdict"], "passed", "{root:#}");
    assert_eq!(
        root["coverage"],
        json!({"planned": 1, "exercised": 1, "total": 1})
    );
    let touched = repository
        .commit(&[("other.tf", &other.replace("each.key", "\"y\""))])
        .check(0);
    assert_eq!(touched["verdict"], "inconclusive");
}

#[test]
fn a_root_that_cannot_plan_from_empty_is_built_in_stages() {
    let staged = format!(
        "{}resource \"random_id\" \"b\" {{\n  for_each    = toset([random_pet.a.id])\n  byte_length = 2\n}}\n",
        pet("a", 2)
    );
    let repository = Repository::with(&[("main.tf", &staged)]);
    let root = &repository
        .commit(&[(
            "main.tf",
            &staged.replace("byte_length = 2", "byte_length = 2\n  depends_on  = []"),
        )])
        .check(0)["roots"][0];
    assert_eq!(root["verdict"], "passed", "{root:#}");
    assert_eq!(
        root["coverage"],
        json!({"planned": 2, "exercised": 2, "total": 2})
    );
    let unplannable = repository
        .commit(&[("main.tf", &staged.replace("length = 2", "length = 3"))])
        .check(1);
    assert_eq!(
        diagnostics(&unplannable["roots"][0]),
        ["error plan main.tf 5 true"]
    );
}

#[test]
fn formatting_and_a_perpetual_diff_are_warnings_and_old_noise_is_not() {
    let restless = |name| {
        format!("resource \"random_pet\" \"{name}\" {{\n  keepers = {{ now = uuid() }}\n}}\n")
    };
    let repository = Repository::with(&[("main.tf", &restless("old"))]);
    let root = &repository
        .commit(&[("new.tf", &restless("new").replace("  k", "k"))])
        .check(0)["roots"][0];
    assert_eq!(changes(root), ["create random_pet.new"]);
    assert_eq!(
        diagnostics(root),
        [
            "warning second-plan new.tf 1 true",
            "warning format new.tf null true"
        ]
    );
}

#[test]
fn a_sensitive_value_is_not_shown_even_when_a_provider_quotes_it() {
    let variable = "variable \"word\" {\n  sensitive = true\n}\n";
    let repository = Repository::with(&[
        ("main.tf", variable),
        ("terraform.tfvars", "word = \"marmalade\"\n"),
    ]);
    let leaking = format!(
        "{variable}{}",
        UNWRITABLE.replace("inside", "${var.word}/a")
    )
    .replace("main.tf/", "/dev/null/");
    let quoting = "resource \"local_file\" \"b\" {\n  filename        = \"b\"\n  content         = \"b\"\n  file_permission = var.word\n}\n";
    let report = repository
        .commit(&[("main.tf", &(leaking + quoting))])
        .check(1)
        .to_string();
    assert!(
        !report.contains("marmalade") && report.contains("(sensitive value)"),
        "{report}"
    );
}

#[test]
fn added_deleted_and_renamed_roots_are_told_apart() {
    let other = "resource \"random_id\" \"a\" {\n  byte_length = 2\n}\n";
    let repository = Repository::with(&[("gone/main.tf", other), ("old/main.tf", &pet("a", 2))]);
    repository
        .git(&["mv", "old", "renamed"])
        .git(&["rm", "-r", "gone"]);
    let report = repository
        .commit(&[("added/main.tf", &pet("b", 3))])
        .check(0);
    assert_eq!(
        rows(&report["roots"], &["path", "verdict"]),
        ["added passed", "gone passed", "renamed passed"]
    );
    let all: Vec<_> = report["roots"]
        .as_array()
        .unwrap()
        .iter()
        .map(changes)
        .collect();
    assert_eq!(
        all,
        [
            vec!["create random_pet.b"],
            vec!["delete random_id.a"],
            vec![]
        ]
    );
}

#[test]
fn the_base_is_the_fork_point_and_a_shallow_clone_works() {
    let repository = Repository::with(&[("a/main.tf", &pet("a", 2)), (".gitignore", "*.tfvars\n")]);
    repository.commit(&[("notes.txt", ""), ("a/terraform.tfvars", "")]);
    repository
        .git(&["switch", "main"])
        .commit(&[("b/main.tf", &pet("b", 2))])
        .git(&["switch", "change"]);
    assert_eq!(repository.check(0)["roots"], json!([]));

    let clone = folder_with(&[]);
    let (origin, target) = (
        format!("file://{}", repository.path().display()),
        clone.path().to_str().unwrap(),
    );
    repository
        .git(&["merge", "main"])
        .commit(&[("a/main.tf", &pet("a", 3))]);
    repository.git(&["clone", "--depth=1", &origin, target]);
    let check = || {
        let mut command = tfsleuth();
        command.args(["check", target, "--base", "main"]);
        command
    };
    assert!(String::from_utf8_lossy(&finished(&mut check(), 2).stderr).contains("git fetch"));
    repository.git(&[
        "-C",
        target,
        "fetch",
        "--depth=1",
        "origin",
        "main:refs/remotes/origin/main",
    ]);
    assert_eq!(rows(&report_of(&mut check(), 0)["roots"], &["path"]), ["a"]);
}

#[test]
fn git_starts_no_program_that_the_repository_configures() {
    let repository = Repository::with(&[("main.tf", "")]);
    let marker = repository.path().join(".git/marker");
    repository.git(&[
        "config",
        "core.fsmonitor",
        &format!("touch {}; false", marker.display()),
    ]);
    repository.check(0);
    assert!(!marker.exists());
}

#[test]
fn settings_give_a_root_its_inputs_and_no_base_checks_every_root() {
    let settings = r#"
[[roots]]
path = "app"
var_files = ["env/prod.tfvars"]
variables = { names = ["a", "b"] }
workspace = "prod"
setup = "seed"

[[roots]]
path = "legacy/**"
ignore = true

[[roots]]
path = "shallow"
depth = "validate"
"#;
    let app = "variable \"names\" {\n  type = set(string)\n}\nvariable \"suffix\" {}\ndata \"local_file\" \"seeded\" {\n  filename = \"../seeded\"\n}\nresource \"random_pet\" \"a\" {\n  for_each = { for name in var.names : \"${name}-${terraform.workspace}-${var.suffix}-${data.local_file.seeded.content}\" => 1 }\n}\n";
    let folder = folder_with(&[
        ("tfsleuth.toml", settings),
        ("app/main.tf", app),
        ("app/env/prod.tfvars", "\u{feff}suffix = \"x\"\r\n"),
        (
            "seed/main.tf",
            "resource \"local_file\" \"a\" {\n  filename = \"../seeded\"\n  content  = \"s\"\n}\n",
        ),
        ("legacy/main.tf", "broken"),
        ("modules/unused/main.tf", ""),
        ("shallow/main.tf", UNWRITABLE),
    ]);
    let report = report_of(tfsleuth().arg("check").arg(folder.path()), 0);
    assert_eq!(
        rows(&report["roots"], &["path", "verdict", "depth"]),
        ["app passed apply", "shallow passed validate"],
        "{report:#}"
    );
    assert_eq!(
        changes(&report["roots"][0]),
        [
            "create random_pet.a[\"a-prod-x-s\"]",
            "create random_pet.a[\"b-prod-x-s\"]"
        ]
    );
}

#[test]
fn a_root_that_the_run_never_reached_is_exit_3() {
    let folder = folder_with(&[
        ("main.tf", &pet("a", 2)),
        ("tfsleuth.toml", "[limits]\nrun_time = \"1ms\"\n"),
    ]);
    let report = report_of(tfsleuth().arg("check").arg(folder.path()), 3);
    assert_eq!(
        rows(&report["roots"], &["verdict", "unreached"]),
        ["inconclusive true"]
    );
}

#[test]
#[ignore = "slow"]
fn a_base_that_outlasts_the_budget_leaves_a_plan_and_says_why() {
    let slow = "resource \"time_sleep\" \"a\" {\n  create_duration = \"1h\"\n}\n";
    let repository = Repository::with(&[
        ("main.tf", slow),
        ("tfsleuth.toml", "[check]\nroot_time = \"60s\"\n"),
    ]);
    let waiting = "resource \"random_pet\" \"a\" {\n  prefix = time_sleep.a.id\n}\n";
    let mut command = repository.commit(&[("pet.tf", waiting)]).command();
    let root = &report_of(command.arg("--no-provider-host"), 0)["roots"][0];
    assert_eq!(
        [&root["verdict"], &root["depth"]],
        ["inconclusive", "plan"],
        "{root:#}"
    );
    assert!(root["reason"].as_str().unwrap().contains("check.root_time"));
    assert_eq!(changes(root), ["create random_pet.a"]);
}

fn aws_repository(main: &str) -> Repository {
    let provider = "provider \"aws\" {\n  region  = \"eu-west-1\"\n  profile = \"production\"\n}\n";
    Repository::with(&[
        ("provider.tf", provider),
        ("main.tf", main),
        (LOCK, &lock_file("aws", "5.100.0")),
    ])
}

#[test]
#[ignore = "slow"]
fn a_changed_bucket_name_is_a_replacement_with_its_attribute() {
    let bucket = |name| format!("resource \"aws_s3_bucket\" \"a\" {{\n  bucket = \"{name}\"\n}}\n");
    let report = aws_repository(&bucket("first"))
        .commit(&[("main.tf", &bucket("second"))])
        .check(0);
    let root = &report["roots"][0];
    assert_eq!(
        rows(&root["changes"], &["action", "forced_by"]),
        ["replace [\"bucket\"]"],
        "{root:#}"
    );
    assert_eq!(root["verdict"], "passed");
}

#[test]
#[ignore = "slow"]
fn what_only_the_real_account_has_does_not_fail_and_a_bad_policy_does() {
    let base = r#"terraform {
  backend "s3" {
    bucket = "state"
  }
}
data "terraform_remote_state" "core" {
  backend = "s3"
  config  = { bucket = "state", key = "core" }
}
resource "aws_sns_topic" "a" {
  tags = { vpc = data.terraform_remote_state.core.outputs.vpc_id }
}
"#;
    let elsewhere = r#"data "aws_route53_zone" "real" {
  name = "example.com"
}
resource "aws_route53_record" "www" {
  zone_id = data.aws_route53_zone.real.zone_id
  name    = "www.${data.aws_route53_zone.real.name}"
  type    = "A"
  ttl     = 60
  records = ["192.0.2.1"]
}
import {
  to = aws_s3_bucket.old
  id = "old"
}
resource "aws_s3_bucket" "old" {
  bucket = "old"
}
"#;
    let repository = aws_repository(base);
    let root = &repository.commit(&[("new.tf", elsewhere)]).check(0)["roots"][0];
    assert_eq!(
        [&root["verdict"], &root["depth"]],
        ["passed", "plan"],
        "{root:#}"
    );
    assert_eq!(
        changes(root),
        ["create aws_route53_record.www", "import aws_s3_bucket.old"]
    );
    assert!(
        rows(&root["unverified"], &["address"]).contains(&"data.aws_route53_zone.real".to_owned())
    );

    let policy = "resource \"aws_iam_policy\" \"a\" {\n  policy = jsonencode({ Version = \"2012-10-17\", Statement = [{ Effect = \"Permit\", Action = \"s3:*\", Resource = \"*\" }] })\n}\n";
    let root = &repository.commit(&[("policy.tf", policy)]).check(1)["roots"][0];
    assert_eq!(diagnostics(root), ["error apply policy.tf 1 true"]);
}

#[test]
fn a_changed_input_that_no_root_reads_is_no_pass_and_doubt_can_block() {
    let repository = Repository::with(&[("app/main.tf", &pet("a", 2)), ("prod.tfvars", "a = 1\n")]);
    let report = repository.commit(&[("prod.tfvars", "a = 2\n")]).check(0);
    assert_eq!(
        [&report["verdict"], &report["unread_files"]],
        [&json!("inconclusive"), &json!(["prod.tfvars"])]
    );
    let report = repository
        .commit(&[("tfsleuth.toml", "[check]\ninconclusive = \"fail\"\n")])
        .check(1);
    assert_eq!(report["verdict"], "inconclusive");
}

#[test]
fn an_error_that_no_value_avoids_fails_and_one_that_some_value_may_does_not() {
    let base = "variable \"stage\" {\n  type = string\n}\n";
    let file = |name: &str| {
        format!(
            "{base}resource \"local_file\" \"a\" {{\n  filename = \"{name}\"\n  content  = \"a\"\n}}\n"
        )
    };
    let repository = Repository::with(&[("main.tf", base)]);
    let report = repository
        .commit(&[("main.tf", &file("main.tf/${var.stage}"))])
        .check(1);
    assert_eq!(
        diagnostics(&report["roots"][0]),
        ["error apply main.tf 4 true"]
    );
    let time = format!(
        "{base}resource \"time_static\" \"a\" {{\n  rfc3339 = \"${{var.stage}}T00:00:00Z\"\n}}\n"
    );
    assert_eq!(
        repository.commit(&[("main.tf", &time)]).check(0)["verdict"],
        "inconclusive"
    );
}

#[test]
fn a_moved_root_with_another_backend_is_no_rename() {
    let root = |key: &str| {
        format!(
            "terraform {{\n  backend \"s3\" {{\n    key = \"{key}\"\n  }}\n}}\n{}",
            pet("a", 2)
        )
    };
    let repository = Repository::with(&[("old/main.tf", &root("old"))]);
    let report = repository
        .git(&["rm", "-r", "old"])
        .commit(&[("new/main.tf", &root("new"))])
        .check(0);
    assert_eq!(
        report["roots"]
            .as_array()
            .unwrap()
            .iter()
            .flat_map(changes)
            .collect::<Vec<_>>(),
        ["create random_pet.a", "delete random_pet.a"]
    );
}

#[test]
fn a_pipelines_value_is_certain_only_where_both_commits_show_it() {
    let main = "variable \"nodes\" {\n  default = 1\n}\nresource \"terraform_data\" \"node\" {\n  count = var.nodes\n}\n";
    let path = ".github/workflows/apply.yml";
    let workflow =
        |nodes| format!("\u{feff}jobs:\r\n  apply:\r\n    env:\r\n      TF_VAR_nodes: {nodes}\r\n");
    let repository = Repository::with(&[("main.tf", main), (path, &workflow("3"))]);
    let root = &repository.commit(&[(path, &workflow("2"))]).check(0)["roots"][0];
    assert_eq!(changes(root), ["delete terraform_data.node[2]"]);
    let root = &repository.commit(&[(path, &workflow("["))]).check(0)["roots"][0];
    assert_eq!(changes(root), [""; 0]);
    assert_eq!(
        rows(&root["doubts"], &["kind"])[..2],
        ["pipeline", "may-destroy"],
        "{root:#}"
    );
}

#[test]
fn a_deletion_that_a_guess_hides_is_found_with_the_value_that_has_it() {
    let kept = "variable \"env\" {}\nresource \"terraform_data\" \"site\" {}\n";
    let database =
        "resource \"terraform_data\" \"database\" {\n  count = var.env == \"prod\" ? 1 : 0\n}\n";
    let repository = Repository::with(&[("main.tf", &[kept, database].concat())]);
    let root = &repository.commit(&[("main.tf", kept)]).check(0)["roots"][0];
    assert_eq!(
        rows(&root["doubts"], &["kind", "reason"]),
        ["may-destroy It deletes `terraform_data.database[0]` where `env` is `prod`."]
    );
    assert!(
        root["doubts"][0]["next_step"]
            .as_str()
            .unwrap()
            .contains("[[roots]]")
    );
}

#[test]
fn both_commits_get_one_guess_though_a_validation_is_added() {
    let reader = "resource \"terraform_data\" \"a\" {\n  triggers_replace = var.env\n}\n";
    let validated = "variable \"env\" {\n  validation {\n    condition     = contains([\"prod\"], var.env)\n    error_message = \"No.\"\n  }\n}\n";
    let repository = Repository::with(&[("main.tf", reader), ("env.tf", "variable \"env\" {}\n")]);
    let root = &repository.commit(&[("env.tf", validated)]).check(0)["roots"][0];
    assert_eq!(changes(root), [""; 0]);
    assert_eq!(
        rows(&root["doubts"], &["kind", "address"]),
        ["guess var.env"]
    );
}

#[test]
fn every_value_that_the_base_works_with_is_a_case() {
    let base = "variable \"env\" {}\nresource \"terraform_data\" \"site\" {\n  input = { dev = 1, prod = 2 }[var.env]\n}\n";
    let added =
        "resource \"terraform_data\" \"alarm\" {\n  count = var.env == \"prod\" ? 1 : 0\n}\n";
    let repository = Repository::with(&[("main.tf", base)]);
    let root = &repository.commit(&[("alarm.tf", added)]).check(0)["roots"][0];
    assert_eq!(
        (changes(root).len(), &root["verdict"]),
        (0, &json!("passed"))
    );
    assert_eq!(
        rows(&root["possible_changes"], &["action", "when"]),
        ["create `env` is `prod`"]
    );
}
