//! `triage` on whole reports, fragments and reports that must not be called reproduced.

use serde_json::{Value, json};

use crate::support::report::{HASH_ERROR, answer, bug_report, triage};
use crate::support::{finished, folder_with, project_file, report_of, tfsleuth};

const REGRESSION: &str = "reproduced 3.4.3 3.5.0 3.5.1";

fn password_report(prose: &str, configuration: &str) -> String {
    bug_report("random v3.5.0", prose, configuration, HASH_ERROR)
}

fn password(arguments: &str) -> String {
    format!("resource \"random_password\" \"key\" {{\n{arguments}\n}}\n")
}

#[track_caller]
fn assert_listed(list: &Value, parts: &[&str]) {
    let text = list.to_string();
    for part in parts {
        assert!(text.contains(part), "{part} is not in {text}");
    }
}

#[test]
fn the_readme_example_gives_its_answer() {
    let example = project_file("examples/reports/random-password.md");
    let output = finished(tfsleuth().arg("triage").arg(example), 0);
    let answer = "Reproduced on random 3.5.0. Last good 3.4.3, first bad 3.5.0, fixed in 3.5.1.";
    assert!(String::from_utf8_lossy(&output.stdout).starts_with(answer));
    assert!(include_str!("../../README.md").contains(answer));
}

#[test]
fn another_error_or_none_is_not_the_reported_one() {
    let passing = triage(&password_report("", &password("length = 32")), &[]);
    assert_eq!(answer(&passing), "not-reproduced - - -");
    let other = password("length = 4\nmin_numeric = 8");
    let differing = triage(&password_report("", &other), &[]);
    assert_eq!(answer(&differing), "different-failure - - -");
}

#[test]
fn a_difference_in_the_state_alone_is_shown_and_bisected_but_not_called_reproduced() {
    let configuration = "resource \"time_offset\" \"a\" {\n  base_rfc3339 = \"2030-01-01T00:00:00Z\"\n  offset_days = 1\n  offset_hours = 6\n}";
    let prose = "This worked with time 0.9.1. There is no error.";
    let report = triage(&bug_report("time v0.13.1", prose, configuration, ""), &[]);
    assert_eq!(answer(&report), "needs-info 0.9.2 0.10.0 -");
    assert_listed(
        &report["observed"],
        &[
            "- stores time_offset.a.day = 1",
            "+ stores time_offset.a.day = 2",
        ],
    );
}

#[test]
fn a_fragment_is_completed_and_every_repair_is_listed() {
    let fragment = r#"resource "random_password" "key" {
  length  = var.key_length
  special = local.use_symbols
  keepers = {
    cluster = aws_rds_cluster.main.id
    owner   = <redacted>
  }
  ...
  depends_on = [module.network]
"#;
    let report = triage(
        &password_report("We set `key_length` to 96.", fragment),
        &["--no-minimise"],
    );
    assert_eq!(answer(&report), REGRESSION);
    assert_listed(
        &report["repairs"],
        &[
            "Set var.key_length to 96",
            "Guessed true for local.use_symbols",
            "in place of aws_rds_cluster.main.id, unknown until apply",
            "Removed module.network",
            "redacted",
            "left-out text",
            "braces",
        ],
    );
}

#[test]
fn a_slip_that_is_the_bug_is_not_repaired() {
    let error = "Error: Missing required argument\n\n  on main.tf line 1, in resource \"random_password\" \"key\":\n\nThe argument \"length\" is required, but no definition was found.";
    let report = bug_report("random v3.9.0", "", &password("special = true"), error);
    let folder = folder_with(&[
        ("report.md", &report),
        ("tfsleuth.toml", "[limits]\nsearch_probes = 2"),
    ]);
    let report = report_of(
        tfsleuth()
            .current_dir(folder.path())
            .args(["triage", "report.md"]),
        0,
    );
    assert_eq!(answer(&report), "reproduced - - -");
    assert_eq!(report["repairs"], json!([]));
    assert_listed(&report["bisection"]["stopped"], &["limits.search_probes"]);
}

#[test]
fn bystanders_that_cannot_run_are_left_out_and_the_right_provider_is_searched() {
    let bystanders = r#"
resource "nosuchcloud_server" "web" {}
resource "local_file" "broken" { no_such_argument = 1 }
resource "null_resource" "fine" {}
module "private" { source = "./modules/private" }
"#;
    let configuration =
        password("length = 96\nkeepers = { web = nosuchcloud_server.web.id }") + bystanders;
    let report = triage(&password_report("", &configuration), &["--no-minimise"]);
    assert_eq!(answer(&report), REGRESSION);
    assert_eq!(report["bisection"]["subject"], "hashicorp/random");
    assert_listed(
        &report["repairs"],
        &[
            "resource nosuchcloud_server.web",
            "resource local_file.broken",
            "module private",
        ],
    );
}

#[test]
fn a_resource_among_thirty_others_is_minimised_saved_and_run_again() {
    let others =
        (0..30).map(|index| format!("resource \"random_pet\" \"p{index}\" {{\n  length = 2\n}}\n"));
    let mut blocks: Vec<String> = others.collect();
    blocks.insert(
        17,
        password("  length  = 96\n  special = false\n  keepers = { pet = random_pet.p3.id }"),
    );
    let saved = folder_with(&[]);
    let flags = ["--save", saved.path().to_str().unwrap()];
    let report = triage(&password_report("", &blocks.join("\n")), &flags);
    assert_eq!(answer(&report), REGRESSION);
    assert_eq!(
        report["minimised"],
        json!({ "main.tf": password("  length = 96") })
    );

    let again = report_of(tfsleuth().arg("bisect").arg(saved.path()), 0);
    assert_eq!(answer(&again), REGRESSION);

    let example = project_file("examples/reports/random-password.md");
    let refusal = finished(tfsleuth().arg("triage").arg(example).args(flags), 2);
    assert!(String::from_utf8_lossy(&refusal.stderr).contains("new or empty folder"));
}

#[test]
fn a_constraint_that_allows_the_fix_is_tried_on_older_releases_too() {
    let pinned = "terraform {\n  required_providers {\n    random = {\n      source = \"hashicorp/random\"\n      version = \"~> 3.5.0\"\n    }\n  }\n}\n";
    let text = format!(
        "# It fails\n\n```hcl\n{pinned}{}```\n\n```\n{HASH_ERROR}\n```\n",
        password("length = 96")
    );
    let report = triage(&text, &[]);
    assert_eq!(answer(&report), REGRESSION);
    assert_listed(
        &report["notes"],
        &["hashicorp/random 3.5.0, since nothing says which release failed"],
    );
}

#[test]
fn what_is_missing_is_named_with_the_command_that_prints_it() {
    let report = triage(&format!("# It fails\n\n```\n{HASH_ERROR}\n```\n"), &[]);
    assert_eq!(report["verdict"], "needs-info");
    assert_listed(
        &report["missing"],
        &["terraform version", "random_password.key"],
    );

    let unrelated = password_report("", "resource \"random_pet\" \"name\" {}");
    let report = triage(&unrelated, &[]);
    assert_eq!(report["verdict"], "needs-info");
    assert_listed(&report["missing"], &["random_password.key"]);
}

#[test]
fn a_plan_that_never_settles_may_be_told_in_words_alone() {
    let configuration = "resource \"random_integer\" \"a\" {\n  min = 1000000000000000001\n  max = 9000000000000000001\n}";
    let prose = "The bug: it gets recreated on every apply, although nothing changes.";
    let report = triage(
        &bug_report("random v3.0.0", prose, configuration, ""),
        &["--no-minimise"],
    );
    assert_eq!(answer(&report), "reproduced - - 3.0.1");
}

#[test]
fn curly_quotes_in_a_heading_do_not_hide_the_provider() {
    let pasted = password("length = 96")
        .replacen('"', "“", 1)
        .replace('"', "”");
    let report = triage(&password_report("", &pasted), &["--no-minimise"]);
    assert_eq!(answer(&report), REGRESSION);
}

#[test]
fn a_warning_is_the_failure_where_the_title_says_so() {
    let text = format!(
        "# TITLE\n\nrandom v3.5.0\n\n```hcl\n{}```\n\n```\nWarning: Attribute Deprecated\n\n**NOTE**: This is deprecated, use `numeric` instead.\n```\n",
        password("length = 8\nnumber = true")
    );
    let verdict =
        |title| triage(&text.replace("TITLE", title), &["--no-minimise"])["verdict"].clone();
    assert_eq!(verdict("Bug: a needless warning"), "reproduced");
    assert_eq!(verdict("Bug: the result is too short"), "needs-info");
}

#[test]
fn a_release_given_in_two_parts_cannot_speak_against_the_report() {
    let other = password("length = 4\nmin_numeric = 8");
    let report = triage(&bug_report("random v3.5", "", &other, HASH_ERROR), &[]);
    assert_eq!(answer(&report), "needs-info - - -");
    assert_listed(&report["missing"], &["provider-version"]);
}

#[test]
fn an_old_engine_is_paired_with_a_provider_that_it_can_load() {
    let range = "resource \"random_integer\" \"a\" {\n  min = 5\n  max = 1\n}";
    let report = |provider: &str| {
        let versions = format!("Terraform v0.11.14\n{provider}");
        let text = format!("# It fails\n\n```\n{versions}\n```\n\n```hcl\n{range}\n```\n");
        triage(&text, &[])
    };
    let unnamed = report("");
    assert_eq!(unnamed["run"]["engine_version"], "0.11.14");
    assert_eq!(unnamed["run"]["providers"]["hashicorp/random"], "2.3.0");
    assert_listed(&unnamed["notes"], &["the engine does not run with 3."]);
    assert_listed(&unnamed["observations"], &["needs to be smaller"]);

    let named = report("+ provider.random v3.1.0");
    assert_eq!(named["run"]["engine_version"], "0.12.31");
    assert_listed(&named["notes"], &["0.11.14 cannot load the providers"]);
    assert_listed(&named["observations"], &["needs to be smaller"]);
}

fn with_headings(engine: &str, configuration: &str, expected: &str, actual: &str) -> Value {
    let report = format!(
        "# A bug\n\nTerraform v{engine}\n\n```hcl\n{configuration}\n```\n\n\
        ### Expected Behavior\n\n{expected}\n\n### Actual Behavior\n\n{actual}\n"
    );
    triage(&report, &["--no-minimise"])
}

const NARROW: &str = "output \"a\" {\n  value = cidrsubnet(\"10.0.0.0/30\", 8, 1)\n}";

#[test]
fn the_error_that_a_reporter_hopes_for_is_not_their_failure() {
    let words = "insufficient address space to extend prefix of 30 by 8";
    for hoped in [
        format!("```\nError: {words}\n```"),
        format!("It should say: {words}"),
    ] {
        let verdict = |actual| with_headings("1.15.5", NARROW, &hoped, actual)["verdict"].take();
        assert_eq!(verdict("It is accepted."), "needs-info", "{hoped}");
        assert_eq!(verdict("_No response_"), "reproduced", "{hoped}");
    }
}

#[test]
fn on_another_release_the_start_of_an_error_is_not_enough() {
    let told = "Call to function cidrsubnet failed: insufficient address space, it claims.";
    let verdict = |engine| with_headings(engine, NARROW, "A subnet.", told)["verdict"].take();
    assert_eq!(verdict("1.15.5"), "reproduced");
    assert_eq!(verdict("1.15.99"), "cannot-run");
}

#[test]
fn words_that_only_sound_like_an_endless_diff_are_never_refuted() {
    let prose = "The bug: I get the same password with each apply.";
    let report = bug_report("random v3.5.0", prose, &password("length = 8"), "");
    assert_eq!(answer(&triage(&report, &[])), "needs-info - - -");
}

#[test]
fn a_resource_that_the_outcome_names_is_asked_for_in_place_of_the_error() {
    let told =
        "When expanding the plan for random_id.suffix the provider produced an invalid new value.";
    let report = with_headings("1.15.5", &password("length = 8"), "It works.", told);
    assert_listed(
        &report["missing"],
        &["The configuration of random_id.suffix"],
    );
    assert!(!report["missing"].to_string().contains("\"error\""));
}

#[test]
fn what_is_said_not_to_happen_is_not_looked_for() {
    let denied = "I no longer get insufficient address space to extend prefix.";
    let error = with_headings("1.15.5", NARROW, "An error.", denied);
    assert_eq!(error["verdict"], "needs-info");
    let endless = "resource \"terraform_data\" \"a\" {\n  triggers_replace = timestamp()\n}";
    let verdict =
        |actual| with_headings("1.15.5", endless, "It crashes.", actual)["verdict"].take();
    assert_eq!(verdict("It is never replaced."), "needs-info");
    assert_eq!(verdict("It is always replaced."), "reproduced");
}

#[test]
fn a_run_on_the_defaults_does_not_speak_for_steps_that_give_other_values() {
    let configuration = "variable \"bits\" {\n  default = 1\n}\n\
        output \"a\" {\n  value = cidrsubnet(\"10.0.0.0/30\", var.bits, 1)\n}";
    for (flag, expected) in [
        ("-var bits=2", "not-reproduced"),
        ("-var bits=8", "cannot-run"),
        ("-var-file=prod.tfvars", "needs-info"),
    ] {
        let actual = format!("It crashes.\n\n### Steps to Reproduce\n\n1. `terraform plan {flag}`");
        let report = with_headings("1.15.5", configuration, "A plan.", &actual);
        assert_eq!(report["verdict"], expected, "{flag}");
    }
}

#[test]
fn a_block_that_is_shown_twice_and_ran_once_refutes_nothing() {
    let (block, crash) = (
        "resource \"terraform_data\" \"a\" {}\n",
        "```\npanic: assignment to entry in nil map\n```",
    );
    let verdict =
        |times| with_headings("1.15.5", &block.repeat(times), "A plan.", crash)["verdict"].take();
    assert_eq!([verdict(1), verdict(2)], ["not-reproduced", "needs-info"]);
}

#[test]
fn a_target_that_is_not_shown_refutes_nothing() {
    let verdict = |target: &str| {
        let crash = format!(
            "Terraform crashed\n\n### Steps to Reproduce\n\n1. `terraform apply -target='{target}'`"
        );
        with_headings(
            "1.15.5",
            "resource \"terraform_data\" \"a\" {}",
            "An apply.",
            &crash,
        )["verdict"]
            .take()
    };
    assert_eq!(
        ["terraform_data.a", "module.infra.terraform_data.a"].map(verdict),
        ["not-reproduced", "cannot-run"]
    );
}

#[test]
fn a_look_ups_argument_that_is_refused_before_any_call_needs_no_account() {
    let report = "# A scheme is refused\n\nTerraform v1.15.5\n+ provider registry.terraform.io/hashicorp/tls v4.1.0\n\n\
        ```hcl\ndata \"tls_certificate\" \"a\" {\n  url = \"ldaps://a.example.test\"\n}\n```\n\n\
        ```\nError: Invalid URL scheme\n\nURL \"ldaps://a.example.test\" expected to use scheme from [\"https\" \"tls\"], got: \"ldaps\"\n```\n";
    let report = triage(report, &["--no-minimise"]);
    assert_eq!(report["verdict"], "reproduced", "{report:#}");
}
