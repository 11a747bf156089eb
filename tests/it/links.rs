//! `check` across roots that read each other, and on Terragrunt stacks.

use serde_json::Value;

use crate::support::check::{Repository, lock_file, rows};
use crate::support::{finished, report_of};

fn backend(key: &str) -> String {
    format!(
        "terraform {{\n  backend \"s3\" {{\n    bucket = \"states\"\n    key    = \"{key}\"\n  }}\n}}\n"
    )
}

fn output(name: &str, value: &str) -> String {
    format!("output \"{name}\" {{\n  value = {value}\n}}\n")
}

/// `config` and `more` are arguments of the block, which is called `up`.
fn state(config: &str, more: &str) -> String {
    format!(
        "data \"terraform_remote_state\" \"up\" {{\n  backend = \"s3\"\n  config  = {{ bucket = \"states\", {config} }}\n{more}}}\n"
    )
}

fn disk(value: &str) -> String {
    let value = value.replace("up.", "data.terraform_remote_state.up.outputs.");
    format!("resource \"terraform_data\" \"disk\" {{\n  triggers_replace = {value}\n}}\n")
}

fn network(rest: &str) -> String {
    backend("network") + rest
}

/// `service` reads `network`.
fn pair(outputs: &str, reader: &str) -> Repository {
    Repository::with(&[
        ("network/main.tf", &network(outputs)),
        (
            "service/main.tf",
            &(state("key = \"network\"", "") + reader),
        ),
    ])
}

/// Each root with its verdict, its certain changes, and the kinds of its doubts.
fn results(report: &Value) -> Vec<String> {
    let result = |root: &Value| {
        let own = rows(
            &Value::Array(vec![root.clone()]),
            &["path", "environment", "verdict"],
        );
        let all = [
            own,
            rows(&root["changes"], &["action"]),
            rows(&root["doubts"], &["kind"]),
        ];
        all.concat().join(" ").replace(" null", "")
    };
    report["roots"]
        .as_array()
        .unwrap()
        .iter()
        .map(result)
        .collect()
}

fn errors(report: &Value) -> Vec<String> {
    let findings = report["roots"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|it| it["diagnostics"].as_array().unwrap());
    let errors = findings
        .filter(|it| it["severity"] == "error")
        .cloned()
        .collect();
    rows(&errors, &["summary", "file", "line"])
}

fn comment(repository: &Repository) -> String {
    let output = finished(repository.command().args(["--format", "markdown"]), 0);
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn an_output_reaches_its_readers_and_theirs_and_the_comment_shows_the_way() {
    let zone = |it: &str| {
        network(&(format!("locals {{\n  zone = \"{it}\"\n}}\n") + &output("zone", "local.zone")))
    };
    let middle = backend("cluster")
        + &state("key = \"network\"", "")
        + &disk("up.zone")
        + &output("id", "terraform_data.disk.id");
    let repository = Repository::with(&[
        ("network/main.tf", &zone("north")),
        ("cluster/main.tf", &middle),
        (
            "app/main.tf",
            &(state("key = \"cluster\"", "") + &disk("up.id")),
        ),
        (
            "other/main.tf",
            &(state("key = \"elsewhere\"", "") + &disk("up.zone")),
        ),
    ]);
    let report = repository
        .commit(&[("network/main.tf", &zone("south"))])
        .check(0);
    assert_eq!(
        results(&report),
        [
            "app passed replace",
            "cluster passed replace",
            "network passed"
        ]
    );
    assert_eq!(report["unaffected"], 1);
    assert_eq!(
        rows(
            &report["roots"][1]["reads"],
            &["root", "changed_outputs", "file", "line"]
        ),
        ["network [\"zone\"] cluster/main.tf 7"]
    );
    let comment = comment(&repository);
    for expected in [
        "`network` changes the output `zone`, through `local.zone`. `cluster` reads it",
        "Apply in this order: `network`, `cluster`, `app`.",
        "```mermaid\nflowchart LR",
        "- zone = \"north\"\n+ zone = \"south\"",
        "+ triggers_replace = \"south\"",
        "+ id = (known after apply)",
    ] {
        assert!(comment.contains(expected), "{expected}\n{comment}");
    }
    assert_eq!(
        report["roots"][0]["changes"][0]["diff"][0],
        "! triggers_replace changes in a value that is not shown"
    );

    let shares = ["1/2", "2/2"].map(|it| report_of(repository.command().args(["--shard", it]), 0));
    assert_eq!(shares.each_ref().map(|it| results(it).len()), [3, 0]);
    assert_eq!(
        shares
            .map(|it| it["unaffected"].as_u64().unwrap())
            .iter()
            .sum::<u64>(),
        1
    );
}

#[test]
fn a_reader_is_not_affected_by_what_it_does_not_read_or_by_an_equal_value() {
    let outputs = |zone, size| output("zone", zone) + &output("size", size);
    let repository = pair(&outputs("\"north\"", "1"), &disk("up.zone"));
    for edited in [outputs("\"north\"", "2"), outputs("lower(\"NORTH\")", "1")] {
        let report = repository
            .commit(&[("network/main.tf", &network(&edited))])
            .check(0);
        assert_eq!(results(&report), ["network passed"]);
    }
}

#[test]
fn a_removed_output_fails_where_it_is_read_unless_the_reader_does_without() {
    let guessed = "variable \"name\" {}\n".to_owned() + &output("name", "var.name");
    let through_a_local = "locals {\n  network = data.terraform_remote_state.up.outputs\n}\n";
    for (reader, expected) in [
        (
            disk("[up.name, up.zone]"),
            Some("Unsupported attribute service/main.tf 6"),
        ),
        (
            disk("local.network.zone") + through_a_local,
            Some("Unsupported attribute service/main.tf 6"),
        ),
        (disk("try(up.zone, \"north\")"), None),
    ] {
        let repository = pair(&(guessed.clone() + &output("zone", "\"north\"")), &reader);
        let report = repository
            .commit(&[("network/main.tf", &network(&guessed))])
            .check(expected.map_or(0, |_| 1));
        assert_eq!(errors(&report), Vec::from_iter(expected), "{report:#}");
        assert!(
            expected.is_some() || report["verdict"] == "passed",
            "{report:#}"
        );
    }
}

#[test]
fn a_guess_of_the_producers_stays_one_in_the_reader() {
    let named = |value| {
        "variable \"name\" {\n  type = string\n}\n".to_owned()
            + &output("names", &format!("{{ db = {value}, zone = \"north\" }}"))
    };
    let after = |reader: &str, value| {
        let repository = pair(&named("var.name"), &disk(reader));
        results(
            &repository
                .commit(&[("network/main.tf", &network(&named(value)))])
                .check(0),
        )
    };
    assert_eq!(
        after("up.names.db", "lower(var.name)")[1],
        "service inconclusive guess"
    );
    assert_eq!(
        after("up.names.db", "\"fixed\"")[1],
        "service inconclusive may-destroy"
    );
    assert_eq!(after("up.names.zone", "\"fixed\"")[1], "service passed");
}

#[test]
fn a_reader_that_might_be_linked_is_a_doubt_and_only_if_its_outputs_change() {
    let outputs = |zone, size| network(&(output("zone", zone) + &output("size", size)));
    let reader = "variable \"stage\" {}\n".to_owned()
        + &state("key = \"${var.stage}work\"", "")
        + &disk("up.zone");
    let repository = Repository::with(&[
        ("network/main.tf", &outputs("1", "1")),
        ("service/main.tf", &reader),
    ]);
    let after = |zone, size| {
        results(
            &repository
                .commit(&[("network/main.tf", &outputs(zone, size))])
                .check(0),
        )
    };
    assert_eq!(after("1", "2"), ["network passed"]);
    assert_eq!(
        after("2", "1"),
        ["network passed", "service inconclusive link"]
    );
}

#[test]
fn workspaces_and_backend_config_say_which_environment_is_read() {
    let producer = |prod| {
        format!(
            "terraform {{\n  backend \"s3\" {{}}\n}}\n{}",
            output(
                "zone",
                &format!("terraform.workspace == \"prod\" ? \"{prod}\" : \"west\"")
            )
        )
    };
    let reader = |workspace| {
        state(
            "key = \"network\"",
            &format!("  workspace = \"{workspace}\"\n"),
        ) + &disk("up.zone")
    };
    let script = "cd network\nterraform init -backend-config=bucket=states -backend-config=key=network\nterraform workspace select dev\nterraform apply\nterraform workspace select prod\nterraform apply\n";
    let repository = Repository::with(&[
        ("network/main.tf", &producer("north")),
        ("network/deploy.sh", script),
        ("live/main.tf", &reader("prod")),
        ("trial/main.tf", &reader("dev")),
    ]);
    let report = repository
        .commit(&[("network/main.tf", &producer("south"))])
        .check(0);
    assert_eq!(
        results(&report),
        [
            "live passed replace",
            "network dev passed",
            "network prod passed"
        ]
    );
}

#[test]
fn tfe_outputs_reads_the_workspace_of_a_cloud_block() {
    let cloud = "terraform {\n  cloud {\n    organization = \"shop\"\n    workspaces {\n      name = \"network\"\n    }\n  }\n}\n";
    let reader = "data \"tfe_outputs\" \"up\" {\n  organization = \"shop\"\n  workspace    = \"network\"\n}\n".to_owned() + &disk("data.tfe_outputs.net.values.zone");
    let producer = |zone| cloud.to_owned() + &output("zone", zone);
    let repository = Repository::with(&[
        ("network/main.tf", &producer("1")),
        ("service/main.tf", &reader.replace("\"up\"", "\"net\"")),
    ]);
    let report = repository
        .commit(&[("network/main.tf", &producer("2"))])
        .check(0);
    assert_eq!(
        results(&report),
        ["network passed", "service passed replace"],
        "{report:#}"
    );
}

#[test]
fn a_new_cycle_is_an_error_and_an_old_one_still_carries_a_change() {
    let reading = |key: &str, other: &str, zone| {
        backend(key)
            + &state(&format!("key = \"{other}\""), "")
            + &disk("up.zone")
            + &output("zone", zone)
    };
    let service = reading("service", "network", "1");
    let repository = Repository::with(&[
        ("network/main.tf", &network(&output("zone", "1"))),
        ("service/main.tf", &service),
    ]);
    let report = repository
        .commit(&[("network/main.tf", &reading("network", "service", "1"))])
        .check(1);
    assert_eq!(
        errors(&report),
        ["The roots form a cycle network/main.tf 7"]
    );

    let repository = Repository::with(&[
        ("network/main.tf", &reading("network", "service", "1")),
        ("service/main.tf", &service),
    ]);
    let report = repository
        .commit(&[("network/main.tf", &reading("network", "service", "2"))])
        .check(0);
    assert_eq!(
        results(&report),
        ["network passed", "service passed replace"]
    );
}

#[test]
fn a_copied_backend_is_an_error_at_its_line() {
    let repository = Repository::with(&[("network/main.tf", &network(&disk("1")))]);
    let report = repository
        .commit(&[("copy/main.tf", &network(""))])
        .check(1);
    assert_eq!(
        errors(&report),
        ["Two roots share one state copy/main.tf 2"]
    );
}

#[test]
fn a_sensitive_output_changes_its_reader_and_is_never_shown() {
    let secret =
        |it| format!("output \"word\" {{\n  value     = \"{it}\"\n  sensitive = true\n}}\n");
    let repository = pair(
        &secret("plum-orchard"),
        &(disk("[up.word, upper(up.word)]")
            + &output("copy", "data.terraform_remote_state.up.outputs.word")),
    );
    let report = repository
        .commit(&[("network/main.tf", &network(&secret("pear-orchard")))])
        .check(0);
    assert_eq!(
        results(&report),
        ["network passed", "service passed replace"]
    );
    assert!(
        !report.to_string().to_lowercase().contains("orchard"),
        "{report:#}"
    );
}

#[test]
fn a_resource_that_goes_to_another_root_is_one_object_in_any_shard() {
    let repository = Repository::with(&[
        ("a/main.tf", &(disk("1") + &output("a", "1"))),
        ("b/main.tf", &output("b", "1")),
    ]);
    repository.commit(&[
        ("a/main.tf", &output("a", "1")),
        ("b/main.tf", &(disk("1") + &output("b", "1"))),
    ]);
    let report = report_of(repository.command().args(["--shard", "1/2"]), 0);
    let transfers = &report["roots"][0]["transfers"];
    assert_eq!(
        rows(transfers, &["address", "to_root", "to_address"]),
        ["terraform_data.disk b terraform_data.disk"]
    );

    let [removed, import] =
        ["removed_block", "import_block"].map(|it| transfers[0][it].as_str().unwrap().to_owned());
    let kept = repository
        .commit(&[("a/kept.tf", &removed), ("b/kept.tf", &import)])
        .check(0);
    assert_eq!(rows(&kept["roots"][0]["changes"], &["action"]), ["forget"]);
    assert!(!rows(&kept["roots"][1]["changes"], &["action"]).contains(&"create".to_owned()));
}

const SERVICE: &str = "variable \"zone\" {}\n\nresource \"terraform_data\" \"disk\" {\n  triggers_replace = var.zone\n}\n";

fn depending(path: &str, settings: &str) -> String {
    format!(
        "dependency \"up\" {{\n  config_path = {path}\n  {settings}\n}}\ninputs = {{\n  zone = dependency.up.outputs.zone\n}}\n"
    )
}

fn units(reader: &str) -> Repository {
    Repository::with(&[
        (
            "north/main.tf",
            &(output("zone", "\"north\"") + &output("size", "1")),
        ),
        ("north/terragrunt.hcl", ""),
        ("south/main.tf", &output("zone", "\"south\"")),
        ("south/terragrunt.hcl", ""),
        ("service/main.tf", SERVICE),
        ("service/terragrunt.hcl", reader),
    ])
}

#[test]
fn a_dependency_that_points_elsewhere_gets_the_other_units_outputs() {
    let repository = units(&depending("\"../north\"", ""));
    let after = |path, status| {
        repository
            .commit(&[("service/terragrunt.hcl", &depending(path, ""))])
            .check(status)
    };
    assert_eq!(
        results(&after("format(\"%s/%s\", get_repo_root(), \"south\")", 0)),
        ["service passed replace"]
    );
    assert_eq!(
        results(&after("\"${get_terragrunt_dir()}/../north\"", 0)),
        [""; 0]
    );
    assert_eq!(
        errors(&after("\"../east\"", 1)),
        ["A dependency names no unit service/terragrunt.hcl 1"]
    );
}

#[test]
fn two_units_of_one_module_do_not_share_their_guesses() {
    let source = "terraform {\n  source = \"../module\"\n}\n";
    let repository = Repository::with(&[
        (
            "module/main.tf",
            &("variable \"zone\" {}\n".to_owned() + &output("zone", "var.zone")),
        ),
        ("north/terragrunt.hcl", source),
        ("south/terragrunt.hcl", source),
        ("service/main.tf", SERVICE),
        ("service/terragrunt.hcl", &depending("\"../north\"", "")),
    ]);
    let report = repository
        .commit(&[("service/terragrunt.hcl", &depending("\"../south\"", ""))])
        .check(0);
    assert_eq!(report["verdict"], "inconclusive");
}

#[test]
fn an_id_that_comes_by_another_way_is_the_same() {
    let reading = |key: &str| state(&format!("key = \"{key}\""), "");
    let passed_on = output("id", "data.terraform_remote_state.up.outputs.id");
    let repository = Repository::with(&[
        (
            "network/main.tf",
            &network(&(disk("1") + &output("id", "terraform_data.disk.id") + &output("size", "1"))),
        ),
        (
            "cluster/main.tf",
            &(backend("cluster") + &reading("network") + &passed_on),
        ),
        (
            "service/main.tf",
            &(reading("network") + &disk("[up.id, up.size]")),
        ),
    ]);
    let report = repository
        .commit(&[(
            "service/main.tf",
            &(reading("cluster") + &disk("[up.id, 1]")),
        )])
        .check(0);
    assert_eq!(results(&report), ["service passed"]);
}

#[test]
fn a_unit_fails_without_its_dependency_or_its_output_unless_a_mock_is_merged() {
    let mocks = "mock_outputs = { zone = \"mock\" }";
    let lose_the_output = |settings: &str, status| {
        units(&depending("\"../north\"", settings))
            .commit(&[("north/main.tf", &output("size", "1"))])
            .check(status)
    };
    assert_eq!(
        errors(&lose_the_output(mocks, 1)),
        ["Unsupported attribute service/terragrunt.hcl 6"]
    );
    let merged = lose_the_output(
        &format!("{mocks}\nmock_outputs_merge_strategy_with_state = \"shallow\""),
        0,
    );
    assert_eq!(results(&merged), ["north passed", "service passed replace"]);

    let repository = units(&depending("\"../north\"", ""));
    let report = repository.git(&["rm", "-r", "north"]).commit(&[]).check(1);
    assert_eq!(
        errors(&report),
        ["A dependency names no unit service/terragrunt.hcl 1"]
    );
}

#[test]
fn a_stack_generates_nested_units_that_read_each_other() {
    let live = |zone| {
        format!(
            "stack \"prod\" {{\n  source = \"../catalog/stage\"\n  path   = \"prod\"\n  values = {{ zone = \"{zone}\" }}\n}}\n"
        )
    };
    let unit = |name, values| {
        format!(
            "unit \"{name}\" {{\n  source = \"${{get_repo_root()}}/catalog/{name}\"\n  path   = \"{name}\"\n  values = {{ {values} }}\n}}\n"
        )
    };
    let repository = Repository::with(&[
        ("live/terragrunt.stack.hcl", &live("north")),
        (
            "catalog/stage/terragrunt.stack.hcl",
            &(unit("network", "zone = values.zone") + &unit("service", "up = \"../network\"")),
        ),
        (
            "catalog/network/terragrunt.hcl",
            "inputs = { zone = values.zone }\n",
        ),
        (
            "catalog/network/main.tf",
            &("variable \"zone\" {}\n".to_owned() + &output("zone", "var.zone")),
        ),
        (
            "catalog/service/terragrunt.hcl",
            &depending("values.up", ""),
        ),
        ("catalog/service/main.tf", SERVICE),
        (
            "catalog/unused/terragrunt.hcl",
            "inputs = { zone = values.zone }\n",
        ),
        ("catalog/unused/main.tf", SERVICE),
    ]);
    let report = repository
        .commit(&[("live/terragrunt.stack.hcl", &live("south"))])
        .check(0);
    let generated = |it| format!("live/.terragrunt-stack/prod/.terragrunt-stack/{it}");
    assert_eq!(
        results(&report),
        ["network passed", "service passed replace"].map(generated),
        "{report:#}"
    );
    assert_eq!(
        [
            &report["unaffected"],
            &report["roots"][1]["changes"][0]["file"]
        ],
        [&Value::from(0), &"catalog/service/main.tf".into()]
    );

    let after = |text: &str, status| {
        repository
            .commit(&[("live/terragrunt.stack.hcl", text)])
            .check(status)
    };
    let absent = after(&live("north").replace("stage", "absent"), 0);
    assert_eq!(
        results(&absent),
        ["live/.terragrunt-stack/prod inconclusive not-planned"]
    );
    let broken = after(&live("north").replace("= \"prod\"", "="), 1);
    assert!(
        errors(&broken)[0].ends_with("live/terragrunt.stack.hcl 3"),
        "{broken:#}"
    );
}

#[test]
fn a_stack_that_loses_a_unit_deletes_it_and_a_value_from_the_pipeline_is_a_guess() {
    let unit = |name: &str, zone: &str| {
        format!(
            "unit \"{name}\" {{\n  source = \"../catalog\"\n  path   = \"{name}\"\n  values = {{ zone = {zone} }}\n}}\n"
        )
    };
    let repository = Repository::with(&[
        (
            "live/terragrunt.stack.hcl",
            &(unit("a", "1") + &unit("b", "get_env(\"ZONE\")")),
        ),
        (
            "catalog/terragrunt.hcl",
            "inputs = { zone = values.zone }\n",
        ),
        ("catalog/main.tf", SERVICE),
    ]);
    let report = repository
        .commit(&[("live/terragrunt.stack.hcl", &unit("b", "\"north\""))])
        .check(0);
    assert_eq!(
        results(&report),
        [
            "live/.terragrunt-stack/a passed delete",
            "live/.terragrunt-stack/b inconclusive may-destroy"
        ]
    );
}

#[test]
#[ignore = "slow"]
fn a_new_vpc_replaces_another_roots_subnet_and_a_new_tag_does_not() {
    let provider = "provider \"aws\" {\n  region = \"eu-west-1\"\n}\n";
    let vpc = |range, team| {
        network(&format!(
            "{provider}resource \"aws_vpc\" \"main\" {{\n  cidr_block = \"{range}\"\n  tags       = {{ team = \"{team}\" }}\n}}\n{}",
            output("vpc_id", "aws_vpc.main.id")
        ))
    };
    let subnet = "resource \"aws_subnet\" \"a\" {\n  vpc_id     = data.terraform_remote_state.up.outputs.vpc_id\n  cidr_block = \"10.0.0.0/24\"\n}\n";
    let repository = Repository::with(&[
        ("network/main.tf", &vpc("10.0.0.0/16", "a")),
        ("network/.terraform.lock.hcl", &lock_file("aws", "5.100.0")),
        (
            "service/main.tf",
            &(state("key = \"network\"", "") + provider + subnet),
        ),
        ("service/.terraform.lock.hcl", &lock_file("aws", "6.46.0")),
    ]);
    let after = |range, team| {
        results(
            &repository
                .commit(&[("network/main.tf", &vpc(range, team))])
                .check(0),
        )
    };
    assert_eq!(after("10.0.0.0/16", "b"), ["network passed update"]);
    assert_eq!(
        after("10.0.0.0/17", "a"),
        ["network passed replace", "service passed replace"]
    );
}

#[test]
fn a_new_root_is_not_what_an_unchanged_reader_may_have_read() {
    let reader =
        "variable \"key\" {}\n".to_owned() + &state("key = var.key", "") + &disk("up.zone");
    let repository = Repository::with(&[
        ("network/main.tf", &network(&output("zone", "1"))),
        ("service/main.tf", &reader),
    ]);
    let new = backend("other") + &output("zone", "2");
    let report = repository.commit(&[("other/main.tf", &new)]).check(0);
    assert_eq!(results(&report), ["other passed"]);
}

#[test]
fn units_in_buckets_that_are_named_for_their_accounts_share_no_state() {
    let unit = "remote_state {\n  backend = \"s3\"\n  config = {\n    bucket = \"states-${get_aws_account_id()}\"\n    key    = \"queue\"\n  }\n}\n";
    let repository =
        Repository::with(&[("prod/terragrunt.hcl", unit), ("prod/main.tf", &disk("1"))]);
    let report = repository
        .commit(&[("test/terragrunt.hcl", unit), ("test/main.tf", &disk("2"))])
        .check(0);
    assert_eq!(results(&report), ["test passed create"]);
}
