//! Ways of naming a version.

use itertools::Itertools as _;

use crate::intake::read;

const CODE: &str = "```\nresource \"aws_vpc\" \"main\" {}\n```\n";
const PRINTED: &str =
    "```\nTerraform v1.5.7\n+ provider registry.terraform.io/hashicorp/aws v5.40.0\n```\n";

/// The engine's version, then the providers', then `good` and `state` for each earlier one.
fn versions(text: &str) -> String {
    let reading = read(text);
    let engine = reading
        .engine_version
        .iter()
        .map(|version| format!("engine {version}"));
    let exact = reading
        .providers
        .iter()
        .map(|(provider, version)| format!("{} {version}", provider.name));
    let loose = reading
        .constraints
        .iter()
        .map(|(provider, constraint)| format!("{} {constraint}", provider.name));
    let good = reading
        .engine_known_good
        .iter()
        .chain(reading.known_good.values())
        .map(|version| format!("good {version}"));
    let state = reading
        .state_written_by
        .iter()
        .map(|(_, version)| format!("state {version}"));
    engine
        .chain(exact)
        .chain(loose)
        .chain(good)
        .chain(state)
        .join("; ")
}

#[track_caller]
fn check(before: &str, prefix: &str, cases: &[(&str, &str)]) {
    let wrong = cases.iter().filter_map(|(text, expected)| {
        let read = versions(&format!("{before}\n{text}\n"));
        let expected = [prefix, expected]
            .into_iter()
            .filter(|part| !part.is_empty())
            .join("; ");
        (read != expected).then(|| format!("{text}\n    read {read:?}, expected {expected:?}\n"))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn versions_typed_by_hand() {
    check(
        CODE,
        "",
        &[
            ("TF: 1.1.3", "engine 1.1.3"),
            ("on tf0.12.2", "engine 0.12.2"),
            ("Terraform v.1.3.8", "engine 1.3.8"),
            ("terraform 11.7", "engine 0.11.7"),
            (
                "Terraform 1.6.0-rc1 and AWS provider 5.0.0-beta2",
                "engine 1.6.0-rc1; aws 5.0.0-beta2",
            ),
            (
                "- **Terraform**: `1.4.2`\n- **AWS Provider**: `4.59.0`",
                "engine 1.4.2; aws 4.59.0",
            ),
            ("1.4.2 terraform, 4.59.0 aws", "engine 1.4.2; aws 4.59.0"),
            (
                "Terraform 1.4.2 aws provider 4.59.0",
                "engine 1.4.2; aws 4.59.0",
            ),
            ("Terraform AWS Provider v4.59.0", "aws 4.59.0"),
            (
                "I'm on v4.59.0 of the AWS provider with version 1.4.2 of Terraform.",
                "engine 1.4.2; aws 4.59.0",
            ),
            ("terraform-provider-aws 4.59.0", "aws 4.59.0"),
            ("provider.aws: version = \"~> 2.7\"", "aws ~> 2.7"),
            ("hashicorp/aws@4.59.0", "aws 4.59.0"),
            ("aws = 4.59.0", "aws 4.59.0"),
            ("The aws provider is 5.40", "aws ~> 5.40.0"),
            ("aws provider 5.x", "aws ~> 5.0"),
            ("Provider: latest (5.40.0)", "aws 5.40.0"),
            (
                "### Terraform Core Version\n\n1.5.5,1.6.2\n\n### AWS Provider Version\n\n~> 5.0",
                "engine 1.6.2; aws ~> 5.0",
            ),
            (
                "### Terraform and AWS Provider Version\n\n```shell\n1.9.8\n5.80.0\n```",
                "engine 1.9.8; aws 5.80.0",
            ),
            (
                "### Terraform Version\n\n```\n1.9.8\n```\nand aws 5.80.0",
                "engine 1.9.8; aws 5.80.0",
            ),
            (
                "**Terraform version**\n1.9.8\n\n**Provider version**\n5.80.0",
                "engine 1.9.8; aws 5.80.0",
            ),
            ("### Terraform Version\n\n5.80.0", "aws 5.80.0"),
            (
                "It fails with 5.80.0 but works with 5.79.0.",
                "aws 5.80.0; good 5.79.0",
            ),
            ("Broken since 5.80.0", "aws 5.80.0"),
            (
                "### AWS Provider Version\n4.67.0, also tested 5.0.1",
                "aws 4.67.0",
            ),
            ("This worked on Terraform 1.5.7.", "good 1.5.7"),
            (
                "```\nTerraform 1.5.7\nAWS provider 5.1.0\n```",
                "engine 1.5.7; aws 5.1.0",
            ),
            (
                "Apply with aws 5.30.0, then upgrade to 5.40.0 and apply.",
                "aws 5.40.0; good 5.30.0; state 5.30.0",
            ),
            ("aws 5.79.0 -> 5.80.0", "aws 5.80.0; good 5.79.0"),
            ("This worked with aws provider 5.79.0.", "good 5.79.0"),
            (
                "With Terraform 1.5.7 and aws 4.67.0 it works, with aws 5.1.0 it fails.",
                "engine 1.5.7; aws 5.1.0; good 4.67.0",
            ),
            (
                "Terraform 1.9.8 accepts this, Terraform 1.10.0 crashes.",
                "engine 1.10.0; good 1.9.8",
            ),
        ],
    );
}

#[test]
fn decoys_are_no_versions() {
    let decoys = [
        "Ubuntu 22.04.3, Go 1.21.5, Python 3.11.7",
        "The EKS module at 19.21.0 fails.",
        "terraform-aws-modules/vpc/aws 5.1.2 is broken",
        "Terragrunt v0.55.1 crashes too",
        "The cluster runs Kubernetes 1.29.3 and fails.",
        "RDS refuses engine version 8.0.35 with an error.",
        "It fails for the address 10.0.0.1 and for 10.1.0.0/16.",
        "We upgraded Postgres from 14.9.1 to 15.4.0 and it broke.",
        "See https://example.com/terraform/1.9.0/docs for the error.",
        "Your version of Terraform is out of date! The latest version\nis 1.9.0. You can update by downloading it.",
        "<!-- e.g. Terraform v0.12.0 -->",
        "aws-cli/2.15.0 gives no error",
        "The AWS CLI 2.15.0 fails the same way",
        "It will be fixed in aws provider 6.0.0.",
    ];
    check(CODE, "", &decoys.map(|text| (text, "")));
}

#[test]
fn a_release_that_works_is_told_from_one_that_fails() {
    check(
        &format!("{PRINTED}{CODE}"),
        "engine 1.5.7; aws 5.40.0",
        &[
            (
                "Going back to 5.39.1 gets us deploying again.",
                "good 5.39.1",
            ),
            ("This did not happen in v5.39.1.", "good 5.39.1"),
            ("Last working version: 5.39.1", "good 5.39.1"),
            ("No such problem on 4.67.0.", "good 4.67.0"),
            ("5.38.0 and 5.39.1 are both fine.", "good 5.39.1"),
            ("It works on 5.37.0, 5.38.0 and 5.39.1.", "good 5.39.1"),
            ("Works: 5.38.0\nFails: 5.39.0, 5.40.0", "good 5.38.0"),
            ("5.38.0 works, 5.39.0 doesn't.", "good 5.38.0"),
            (
                "We upgraded the provider from 5.31.0 to 5.40.0.",
                "good 5.31.0",
            ),
            ("Pinning to 5.39.1 fixes the issue.", "good 5.39.1"),
            (
                "We pinned the provider to 5.39.1 as a workaround.",
                "good 5.39.1",
            ),
            ("The error goes away if I use 5.39.1.", "good 5.39.1"),
            (
                "Downgrading to 5.39.1 makes the error disappear.",
                "good 5.39.1",
            ),
            (
                "After downgrading to 5.39.1 everything is back to normal.",
                "good 5.39.1",
            ),
            (
                "Everything was fine up to and including 5.39.1.",
                "good 5.39.1",
            ),
            ("It is a regression from 5.39.1.", "good 5.39.1"),
            ("Version 5.39.1 does not have this bug.", "good 5.39.1"),
            ("I can't reproduce it with 5.39.1.", "good 5.39.1"),
            ("It was introduced in 5.39.0 (5.38.0 is OK).", "good 5.38.0"),
            ("Something broke between 5.35.0 and 5.40.0.", "good 5.35.0"),
            (
                "The same code plans without errors on Terraform 1.4.6.",
                "good 1.4.6",
            ),
            ("Downgraded to 5.39.1, same error.", ""),
            ("Downgrading to 5.39.1 didn't help.", ""),
            ("It worked before 5.39.0.", ""),
            ("It worked until we moved to 5.39.0.", ""),
            ("It has not worked since 5.39.0.", ""),
            ("Also happens with 5.39.1 and 5.41.0.", ""),
            ("I tried 5.39.1 as well.", ""),
            ("Apply works on 5.40.0, but the next plan fails.", ""),
            ("Module 5.1.0 works.", ""),
            ("The state is from 4.67.0.", "good 4.67.0; state 4.67.0"),
            (
                "The bucket was created with 4.67.0. Then we upgraded.",
                "good 4.67.0; state 4.67.0",
            ),
            (
                "### Steps to Reproduce\n1. Set the provider to 5.30.0 and apply\n2. Upgrade to 5.40.0\n3. Plan",
                "good 5.30.0; state 5.30.0",
            ),
            (
                "### Steps to Reproduce\n1. Use provider 5.30.0\n2. `terraform apply`\n3. Upgrade to 5.40.0\n4. Plan",
                "good 5.30.0; state 5.30.0",
            ),
        ],
    );
}

#[test]
fn version_output_pasted_after_a_downgrade_is_not_the_failing_run() {
    check(
        PRINTED,
        "engine 1.5.7",
        &[(
            "5.41.0 fails, so we went back to 5.40.0.",
            "aws 5.41.0; good 5.40.0",
        )],
    );
}

#[test]
fn versions_in_code() {
    check(
        CODE,
        "",
        &[
            (
                "```\naws = {\n  source = \"hashicorp/aws\"\n  version = \"~> 5.0\"\n}\n```",
                "aws ~> 5.0",
            ),
            (
                "```\nterraform {\n  required_providers {\n    aws = \"= 2.28.0\"\n  }\n}\n```",
                "aws 2.28.0",
            ),
            (
                "```\nterraform {\n  required_providers {\n    aws = { source = \"hashicorp/aws\", version = \"5.1.0\" }\n  }\n}\n```",
                "aws 5.1.0",
            ),
            (
                "```\nprovider \"aws\" {\n  # version = \"2.0.0\"\n  version = \"2.1.0\"\n}\n```",
                "aws 2.1.0",
            ),
            (
                "```diff\n aws = {\n   source = \"hashicorp/aws\"\n-  version = \"5.1.0\"\n+  version = \"5.2.0\"\n }\n```",
                "aws 5.2.0; good 5.1.0",
            ),
            (
                "```\nmodule \"vpc\" {\n  source = \"terraform-aws-modules/vpc/aws\"\n  version = \"5.1.2\"\n}\n```",
                "",
            ),
            (
                "├── provider[registry.terraform.io/hashicorp/aws] ~> 5.0\n└── provider[registry.terraform.io/hashicorp/aws] >= 4.57.0",
                "aws ~> 5.0, >= 4.57.0",
            ),
            (
                "```\nprovider \"registry.terraform.io/hashicorp/aws\" {\n  version = \"5.35.0\"\n  constraints = \"~> 5.0\"\n}\n```",
                "aws 5.35.0",
            ),
        ],
    );
}

#[test]
fn an_engines_version_in_two_parts_is_a_constraint() {
    let constraint = |text: &str| read(&format!("{text}\n\n{CODE}")).engine_constraint;
    assert_eq!(
        constraint("It panics with TF v0.12:").as_deref(),
        Some("~> 0.12.0")
    );
    assert_eq!(constraint("It worked on Terraform 1.4"), None);
    assert_eq!(constraint(&format!("Since Terraform 1.4\n{PRINTED}")), None);
}
