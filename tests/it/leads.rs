//! What `triage` finds in a provider's repository, and what it makes of a report with no pasted error.

use serde_json::json;

use crate::support::check::{Repository, rows};
use crate::support::github::GitHub;
use crate::support::{finished, folder_with, report_of, tfsleuth};

const SOURCE: &str = "internal/disk/pool_resource.go";
const REPORT: &str = "Terraform v1.9.0\n+ provider registry.terraform.io/hashicorp/acme v2.1.0\n\n```\n\
    Error: resizing the pool \"a\": tier_name is not set\n\n  with acme_disk_pool.main,\n  \
    on main.tf line 1, in resource \"acme_disk_pool\" \"main\":\n```\n";

fn provider() -> Repository {
    let code = "package disk\n\n\treturn fmt.Errorf(\"resizing the pool %q: %w\", name, err)\n";
    let repository = Repository::with(&[
        (
            "go.mod",
            "module github.com/octo/terraform-provider-acme/v2\n",
        ),
        (SOURCE, code),
    ]);
    repository
        .git(&["tag", "v2.1.0"])
        .commit(&[(SOURCE, "package disk\n")]);
    repository
        .git(&[
            "commit",
            "--amend",
            "--message=Send tier_name in a resize (#8)",
        ])
        .git(&["tag", "v2.2.0"]);
    repository.commit(&[(
        "CHANGELOG.md",
        "## 2.3.0\r\n\r\n* `acme_disk_pool` - default `tier_name` [GH-9]\r\n",
    )]);
    repository
}

#[test]
fn leads_name_the_source_the_later_note_and_the_commit() {
    let (repository, folder) = (provider(), folder_with(&[("report.md", REPORT)]));
    let triage = |provider: &std::path::Path| {
        let mut command = tfsleuth();
        command
            .arg("triage")
            .arg(folder.path().join("report.md"))
            .arg("--provider-repo")
            .arg(provider);
        command
    };
    let leads = report_of(&mut triage(repository.path()), 0)["leads"].take();
    assert_eq!(
        rows(&leads, &["kind", "file", "line"]),
        [
            &format!("source {SOURCE} 3"),
            "changelog CHANGELOG.md 3",
            "commit null null"
        ]
    );
    assert_eq!(leads[2]["text"], "2.2.0: Send tier_name in a resize (#8)");
    let comment = finished(triage(repository.path()).arg("--format=markdown"), 0).stdout;
    let link = format!("(https://github.com/octo/terraform-provider-acme/blob/v2.1.0/{SOURCE}#L3)");
    assert!(String::from_utf8(comment).unwrap().contains(&link));

    let refused = finished(&mut triage(Repository::with(&[]).path()), 2).stderr;
    assert!(
        String::from_utf8(refused)
            .unwrap()
            .contains("not a provider's repository")
    );
}

#[test]
fn a_regression_names_the_only_commit_since_the_release_that_worked() {
    let repository = provider();
    let report = REPORT.replace("v2.1.0\n", "v2.2.0\n\nIt works on 2.1.0 of acme.\n");
    let folder = folder_with(&[("report.md", &report)]);
    let mut command = tfsleuth();
    command.arg("triage").arg(folder.path().join("report.md"));
    command.arg("--provider-repo").arg(repository.path());
    assert_eq!(
        rows(&report_of(&mut command, 0)["leads"], &["text"])[1],
        "2.2.0: the only change to the resource's file since 2.1.0: Send tier_name in a resize (#8)"
    );
}

#[test]
fn the_action_names_an_earlier_issue_with_the_same_failure_and_leaves_it_alone() {
    let (github, repository) = (GitHub::start(), provider());
    github.open_issue(
        "Another",
        &REPORT.replace("tier_name is not set", "the quota is used up"),
    );
    github.open_issue("The first", &REPORT.replace(".main", ".other"));
    let job = github.job(
        "issues",
        &github.issue_event("opened", github.open_issue("It fails", REPORT)),
    );
    repository.git(&["clone", ".", job.workspace().to_str().unwrap()]);
    let leads = job.action(0).report()["leads"].take();
    assert_eq!(
        rows(&leads, &["kind"]),
        ["source", "changelog", "commit", "issue"]
    );
    assert!(
        leads[3]["url"].as_str().unwrap().ends_with("/issues/2"),
        "{leads:#}"
    );
    assert!(
        github
            .take_writes()
            .iter()
            .all(|it| !it.contains("issues/2"))
    );
}

#[test]
fn a_report_with_no_error_is_run_and_matched_by_its_words_alone() {
    let triage = |title: &str| {
        let report = format!(
            "# {title}\n\nTerraform v1.15.5\n\n```hcl\nresource \"terraform_data\" \"a\" {{\n  input = cidrsubnet(\"10.0.0.0/30\", 8, 1)\n}}\n```\n\n\
            ### Steps to Reproduce\n\n1. `terraform apply`\n"
        );
        let folder = folder_with(&[("report.md", &report)]);
        report_of(
            tfsleuth()
                .args(["triage", "--no-minimise"])
                .arg(folder.path().join("report.md")),
            0,
        )
    };
    let told = triage("Bug: insufficient address space to extend prefix");
    assert_eq!(
        [&told["verdict"], &told["missing"]],
        [&json!("reproduced"), &json!([])],
        "{told:#}"
    );
    let untold = triage("Bug: the address is wrong");
    assert_eq!(untold["verdict"], "needs-info");
    assert_eq!(
        rows(&untold["observations"], &["kind", "step"]),
        ["error plan"]
    );
}

#[test]
fn a_report_that_tells_its_outcome_is_not_asked_for_it_when_its_release_cannot_be_had() {
    let triage = |outcome: &str| {
        let report = format!(
            "# It fails\n\nTerraform v1.15.99\n\n```hcl\nresource \"terraform_data\" \"a\" {{}}\n```\n\n\
            ### Actual Behavior\n\n{outcome}\n"
        );
        let folder = folder_with(&[("report.md", &report)]);
        let found = report_of(
            tfsleuth()
                .arg("triage")
                .arg(folder.path().join("report.md")),
            0,
        );
        (found["verdict"].clone(), rows(&found["missing"], &["id"]))
    };
    let told = triage("Received unknown value, however the target cannot handle those.");
    assert_eq!(told, (json!("cannot-run"), vec![]));
    assert_eq!(
        triage("It fails."),
        (json!("needs-info"), vec!["error".to_owned()])
    );
}

#[test]
#[ignore = "needs aws and moto: .ci/slow"]
fn what_a_report_looks_up_is_built_from_the_providers_example() {
    let page = "```terraform\nresource \"aws_dynamodb_table\" \"a\" {\n  name = \"a\"\n  billing_mode = \"PAY_PER_REQUEST\"\n  \
        hash_key = \"id\"\n  attribute {\n    name = \"id\"\n    type = \"S\"\n  }\n}\n```\n";
    let repository = Repository::with(&[
        (
            "go.mod",
            "module github.com/hashicorp/terraform-provider-aws\n",
        ),
        ("website/docs/r/dynamodb_table.html.markdown", page),
    ]);
    let report = "# A table's stream has no label\n\nTerraform v1.15.5\n+ provider registry.terraform.io/hashicorp/aws v6.21.0\n\n\
        ```hcl\ndata \"aws_dynamodb_table\" \"orders\" {\n  name = \"orders\"\n}\n\n\
        output \"index\" {\n  value = tolist(data.aws_dynamodb_table.orders.local_secondary_index)[0]\n}\n```\n\n\
        ```\nError: Invalid index\n\n  on main.tf line 6, in output \"index\":\n\n\
        The given key does not identify an element in this collection value: the collection has no elements.\n```\n";
    let folder = folder_with(&[("report.md", report)]);
    let triage = |flags: &[&std::ffi::OsStr]| {
        let mut command = tfsleuth();
        command
            .arg("triage")
            .arg(folder.path().join("report.md"))
            .arg("--no-minimise");
        report_of(command.args(flags), 0)
    };
    let observed = |report: &serde_json::Value| report["observed"].to_string();
    let (without, with) = (
        triage(&[]),
        triage(&["--provider-repo".as_ref(), repository.path().as_os_str()]),
    );
    assert!(!observed(&without).contains("Invalid index"), "{without:#}");
    assert!(observed(&with).contains("Invalid index"), "{with:#}");
    assert!(
        with["repairs"]
            .to_string()
            .contains("from the provider's example"),
        "{with:#}"
    );
}
