//! `check` on repositories as teams keep them: Terragrunt, environments, tests and partial checkouts.

use crate::support::check::{Repository, rows};
use crate::support::{folder_with, report_of, tfsleuth};

const QUEUE: &str = "variable \"name\" {\n  type = string\n}\n\nresource \"terraform_data\" \"queue\" {\n  triggers_replace = var.name\n  input            = var.stage\n}\n";
const ROOT: &str = "generate \"stage\" {\n  path = \"stage.tf\"\n  if_exists = \"overwrite\"\n  contents = \"variable \\\"stage\\\" {}\"\n}\nremote_state {\n  backend = \"s3\"\n  config = { bucket = \"state-${get_aws_account_id()}\", key = path_relative_to_include() }\n}\ninputs = { stage = \"one\" }\n";

fn unit(rest: &str) -> String {
    format!(
        "include \"root\" {{\n  path = find_in_parent_folders(\"root.hcl\")\n}}\nterraform {{\n  source = \"${{get_repo_root()}}/units//queue\"\n}}\n{rest}\n"
    )
}

fn live(a: &str) -> Repository {
    Repository::with(&[
        ("units/queue/main.tf", QUEUE),
        ("live/root.hcl", ROOT),
        ("live/a/terragrunt.hcl", &unit(a)),
        ("live/b/terragrunt.hcl", &unit("inputs = { name = \"b\" }")),
    ])
}

fn results(report: &serde_json::Value) -> Vec<String> {
    let roots = report["roots"].as_array().unwrap().iter();
    let changes = roots.map(|it| rows(&it["changes"], &["action"]).join(" "));
    rows(&report["roots"], &["path", "environment", "verdict"])
        .iter()
        .zip(changes)
        .map(|(root, changes)| format!("{root} {changes}").trim().replace(" null", ""))
        .collect()
}

#[test]
fn an_input_checks_its_unit_and_an_include_or_a_source_checks_them_all() {
    let repository = live("inputs = { name = \"a\" }");
    let report = repository
        .commit(&[("live/a/terragrunt.hcl", &unit("inputs = { name = \"z\" }"))])
        .check(0);
    assert_eq!(results(&report), ["live/a passed replace"]);
    let report = repository
        .commit(&[("live/root.hcl", &ROOT.replace("one", "two"))])
        .check(0);
    assert_eq!(
        results(&report),
        ["live/a passed replace", "live/b passed update"]
    );
    let report = repository
        .commit(&[(
            "units/queue/main.tf",
            &QUEUE.replace("var.name", "var.nome"),
        )])
        .check(1);
    assert_eq!(
        rows(&report["roots"][1]["diagnostics"], &["file", "line"]),
        ["units/queue/main.tf 6"]
    );
}

#[test]
fn the_outputs_of_a_unit_outside_the_repository_are_guesses() {
    let reading = |output: &str, mock: &str| {
        format!(
            "dependency \"b\" {{\n  config_path = \"../../../b\"\n  mock_outputs = {{ x = \"{mock}\", y = \"{mock}\" }}\n}}\ninputs = {{ name = dependency.b.outputs.{output} }}"
        )
    };
    let repository = live(&reading("x", "mock"));
    let after = |output, mock| {
        results(
            &repository
                .commit(&[("live/a/terragrunt.hcl", &unit(&reading(output, mock)))])
                .check(0),
        )
    };
    assert_eq!(after("x", "other"), [""; 0]);
    assert_eq!(after("y", "mock"), ["live/a inconclusive"]);
    assert_eq!(
        after("unmocked", "mock")[0].split(' ').nth(1),
        Some("inconclusive")
    );
}

#[test]
fn a_unit_that_no_longer_renders_fails_at_its_line() {
    let report = live("inputs = { name = \"a\" }")
        .commit(&[("live/a/terragrunt.hcl", &unit("inputs = { name = }"))])
        .check(1);
    assert_eq!(
        rows(&report["roots"][0]["diagnostics"], &["file", "line"]),
        ["live/a/terragrunt.hcl 7"]
    );
}

#[test]
fn an_input_that_cannot_be_evaluated_never_passes() {
    let repository = live("inputs = { name = \"a\" }");
    let after = |rest: &str, status| {
        repository
            .commit(&[("live/a/terragrunt.hcl", &unit(rest))])
            .check(status)
    };
    let mistaken = "locals {\n  a = 1\n}\ninputs = { name = \"a\", unused = local.b }";
    let unsure = after(mistaken, 0);
    assert_eq!(results(&unsure), ["live/a inconclusive"]);
    assert!(
        unsure.to_string().contains("attribute named \\\"b\\\""),
        "{unsure:#}"
    );

    let plain = Repository::with(&[("main.tf", ""), ("terragrunt.hcl", "")]);
    let report = plain.commit(&[("terragrunt.hcl", mistaken)]).check(1);
    assert_eq!(
        rows(&report["roots"][0]["diagnostics"], &["file", "line"]),
        ["terragrunt.hcl 4"]
    );
}

#[test]
fn a_command_runs_only_in_the_sandbox_and_a_hook_not_at_all() {
    let outside = folder_with(&[("present", "")]);
    let path = outside.path().display();
    let command = format!(
        "inputs = {{ name = run_cmd(\"sh\", \"-c\", \"touch {path}/command; test -e {path}/present && echo host || echo sandbox\") }}"
    );
    let hook = format!(
        "before_hook \"a\" {{\n commands = [\"plan\", \"render\"]\n execute = [\"touch\", \"{path}/hook\"]\n}}\n  source"
    );
    let report = live("inputs = { name = \"a\" }")
        .commit(&[(
            "live/a/terragrunt.hcl",
            &unit(&command).replace("source", &hook),
        )])
        .check(0);
    assert!(
        report["roots"][0]["changes"][0]["diff"]
            .to_string()
            .contains("sandbox"),
        "{report:#}"
    );
    assert_eq!(std::fs::read_dir(outside.path()).unwrap().count(), 1);
}

#[test]
fn a_unit_can_be_bisected_and_watched() {
    let module =
        "variable \"length\" {}\nresource \"random_password\" \"a\" {\n  length = var.length\n}\n";
    let repository = Repository::with(&[
        ("unit/main.tf", module),
        (
            "live/terragrunt.hcl",
            "terraform {\n  source = \"../unit\"\n}\ninputs = { length = 8 }\n",
        ),
        (
            "live/.terraform.lock.hcl",
            &crate::support::check::lock_file("random", "3.5.1"),
        ),
    ]);
    let report = report_of(
        tfsleuth().arg("bisect").arg(repository.path().join("live")),
        0,
    );
    assert_eq!(report["verdict"], "not-reproduced", "{report:#}");
    let report = report_of(tfsleuth().arg("canary").arg(repository.path()), 0);
    assert_eq!(
        rows(&report["upgrades"], &["root", "current"]),
        ["live 3.5.1"]
    );
}

#[test]
fn each_environment_that_a_change_affects_is_checked() {
    let main = format!("{QUEUE}\nvariable \"stage\" {{}}\n");
    let values = |name: &str| format!("name  = \"{name}\"\nstage = \"one\"\n");
    let repository = Repository::with(&[
        ("app/main.tf", &main),
        ("env/dev.tfvars", &values("dev")),
        ("env/prod.tfvars", &values("prod")),
    ]);
    let report = repository
        .commit(&[("env/prod.tfvars", &values("live"))])
        .check(0);
    assert_eq!(results(&report), ["app ../env/prod.tfvars passed replace"]);
    assert_eq!(
        report["roots"][0]["settings_entry"],
        "[[roots]]\npath = \"app\"\nvar_files = [\"../env/prod.tfvars\"]"
    );
    assert_eq!(report["unaffected"], 1);

    repository.commit(&[
        ("env/prod.tfvars", &values("prod")),
        (
            "app/main.tf",
            &main.replace("var.stage", "upper(var.stage)"),
        ),
    ]);
    let comment =
        crate::support::finished(repository.command().args(["--format", "markdown"]), 0).stdout;
    let comment = String::from_utf8(comment).unwrap();
    assert_eq!(comment.matches("+ input = \"ONE\"").count(), 1, "{comment}");
    assert!(
        comment.contains("`../env/dev.tfvars`, `../env/prod.tfvars`"),
        "{comment}"
    );
}

#[test]
fn a_variable_file_that_starts_or_stops_fitting_a_root_adds_and_removes_nothing() {
    let main = format!("{QUEUE}\nvariable \"stage\" {{}}\n");
    let fitting = "name  = \"a\"\nstage = \"one\"\n";
    let shared = format!("{fitting}zone  = 1\nsize  = 2\n");
    for [before, now] in [[fitting, &shared], [&shared, fitting]] {
        let repository = Repository::with(&[
            ("app/main.tf", &main),
            ("env/dev.tfvars", fitting),
            ("env/prod.tfvars", before),
        ]);
        let report = repository.commit(&[("env/prod.tfvars", now)]).check(0);
        assert_eq!(results(&report), ["app ../env/prod.tfvars passed"]);
        let notes = report["roots"][0]["notes"].to_string();
        assert!(notes.contains("taken to be deployed on both"), "{notes}");
    }
}

#[test]
fn a_test_that_newly_fails_fails_the_check_even_in_a_called_module() {
    let module =
        |function: &str| format!("output \"label\" {{\n  value = {function}(\"Ab\")\n}}\n");
    let test = |name: &str, label: &str| {
        format!(
            "run \"{name}\" {{\n  assert {{\n    condition     = output.label == \"{label}\"\n    error_message = \"Wrong.\"\n  }}\n}}\n"
        )
    };
    let repository = Repository::with(&[
        ("main.tf", "module \"a\" {\n  source = \"./modules/a\"\n}\n"),
        ("modules/a/main.tf", &module("lower")),
        (
            "modules/a/tests/a.tftest.hcl",
            &(test("lower", "ab") + &test("broken", "x")),
        ),
    ]);
    let report = repository
        .commit(&[("modules/a/main.tf", &module("upper"))])
        .check(1);
    assert_eq!(results(&report), [". passed", "modules/a failed"]);
    assert_eq!(
        rows(
            &report["roots"][1]["diagnostics"],
            &["summary", "file", "line", "new"]
        ),
        [
            "The test `lower` fails modules/a/tests/a.tftest.hcl 3 true",
            "The test `broken` fails modules/a/tests/a.tftest.hcl 9 false"
        ]
    );
}

fn data(input: u8) -> String {
    format!("resource \"terraform_data\" \"a\" {{\n  input = {input}\n}}\n")
}

#[test]
fn what_is_outside_a_sparse_checkout_is_unchanged_and_can_be_read() {
    let call = "module \"m\" {\n  source = \"../m\"\n}\n";
    let repository = Repository::with(&[
        ("a/main.tf", call),
        ("b/main.tf", &data(1)),
        ("m/main.tf", &data(1)),
    ]);
    repository
        .commit(&[("m/main.tf", &data(2))])
        .git(&["sparse-checkout", "set", "a"]);
    assert_eq!(results(&repository.check(0)), ["a passed update"]);
}

#[test]
fn a_module_in_a_submodule_changes_with_its_commit() {
    let inner = Repository::with(&[("main.tf", &data(1))]);
    let repository =
        Repository::with(&[("main.tf", "module \"m\" {\n  source = \"./vendor/m\"\n}\n")]);
    repository
        .git(&[
            "-c",
            "protocol.file.allow=always",
            "submodule",
            "add",
            inner.path().to_str().unwrap(),
            "vendor/m",
        ])
        .commit(&[])
        .git(&["branch", "--force", "main"]);
    inner.commit(&[("main.tf", &data(2))]);
    repository.git(&["-C", "vendor/m", "pull"]).commit(&[]);
    assert_eq!(results(&repository.check(0)), [". passed update"]);
}
