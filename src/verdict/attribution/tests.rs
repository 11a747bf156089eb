use std::collections::BTreeMap;

use super::*;
use crate::hcl::graph::Graph;
use crate::model::{Configuration, Files};

const MAIN: &str = r#"resource "aws_iam_role" "plain" { policy = "arn" }
resource "aws_subnet" "mixed" {
  vpc_id     = var.vpc_id
  cidr_block = "wrong"
}
data "aws_vpc" "real" {}
data "aws_iam_policy_document" "own" {}
resource "nomad_job" "a" { namespace = "a" }
resource "local_file" "a" {}
resource "aws_iam_role_policy_attachment" "a" { role = aws_iam_role.plain.arn }
output "account" { value = {}[data.aws_caller_identity.me.account_id] }
output "workspace" { value = {}[terraform.workspace] }
resource "tls_cert_request" "a" { private_key_pem = "<REDACTED>" }
resource "random_id" "a" {}
output "built" { value = aws_subnet.mixed.nothing }
data "aws_caller_identity" "me" {}
variable "vpc_id" {}
"#;

fn with_provenance<T>(is_fragment: bool, judge: impl FnOnce(&Provenance) -> T) -> T {
    let configuration = Configuration {
        files: Files::of(&[("main.tf", MAIN)]),
        ..Configuration::default()
    };
    judge(&Provenance {
        graph: &Graph::new(&configuration),
        configuration: &configuration,
        made_up: &BTreeMap::from([(Symbol::new(0, "var.vpc_id"), String::new())]),
        substitutes: vec![random()],
        is_fragment,
    })
}

fn random() -> Subject {
    Subject::Provider("random".parse().unwrap())
}

/// The outputs' errors are the engine's, and so have no address.
fn error(line: u32, summary: &str) -> Diagnostic {
    let is_output = MAIN
        .lines()
        .nth(line as usize - 1)
        .unwrap()
        .starts_with("output");
    Diagnostic {
        summary: summary.to_owned(),
        address: (!is_output).then(String::new),
        file: Some("main.tf".to_owned()),
        line: Some(line),
        ..Diagnostic::default()
    }
}

fn causes(errors: &[Diagnostic], gaps: &[&str], is_fragment: bool) -> Vec<Cause> {
    let mut step = StepResult {
        diagnostics: errors.to_vec(),
        ..StepResult::default()
    };
    step.record.gaps = gaps.iter().map(ToString::to_string).collect();
    with_provenance(is_fragment, |provenance| {
        errors
            .iter()
            .map(|it| attribute(it, StepKind::Apply, &step, provenance))
            .collect()
    })
}

#[test]
fn an_error_is_excused_only_by_what_it_rests_on() {
    let value = |name: &str| Cause::Guess(Guess::Value(name.to_owned()));
    for (line, summary, expected) in [
        (1, "MalformedPolicyDocument", Cause::Own),
        (1, "NoSuchEntity: Policy", Cause::Gap(SandboxGap::Object)),
        (10, "NoSuchEntity: Role", Cause::Own),
        (
            10,
            "reading the attachment: couldn't find resource",
            Cause::Gap(SandboxGap::ReadBack),
        ),
        (
            1,
            "Provider produced inconsistent result after apply",
            Cause::Gap(SandboxGap::ReadBack),
        ),
        (2, "InvalidParameterValue", value("var.vpc_id")),
        (3, "invalid id", value("var.vpc_id")),
        (3, "Conflicting configuration arguments", Cause::Own),
        (4, "invalid CIDR", Cause::Own),
        (
            6,
            "no matching EC2 VPC found",
            Cause::Gap(SandboxGap::LookUp),
        ),
        (7, "duplicate Sid", Cause::Own),
        (
            8,
            "namespace \"a\" does not exist",
            Cause::Gap(SandboxGap::Object),
        ),
        (
            9,
            "open templates/a.tpl: no such file or directory",
            Cause::Own,
        ),
        (
            9,
            "open build/a.zip: no such file or directory",
            Cause::Gap(SandboxGap::File),
        ),
        (
            9,
            "mkdir /etc/a: read-only file system",
            Cause::Gap(SandboxGap::Permission),
        ),
        (9, "provisioner error: exit status 1", Cause::Own),
        (
            9,
            "provisioner error: exit status 127",
            Cause::Gap(SandboxGap::Program),
        ),
        (
            9,
            "provisioner error: Temporary failure in name resolution",
            Cause::Gap(SandboxGap::Network),
        ),
        (11, "Invalid index", value("data.aws_caller_identity.me")),
        (12, "Invalid index", value("terraform.workspace")),
        (13, "Cannot parse the key", Cause::Own),
        (
            14,
            "Unsupported argument",
            Cause::Guess(Guess::Release(random())),
        ),
    ] {
        assert_eq!(
            causes(&[error(line, summary)], &[], false),
            [expected],
            "{summary}"
        );
    }
}

#[test]
fn a_report_may_lack_any_file_and_hide_any_value() {
    let errors = [
        error(9, "open a.tpl: no such file or directory"),
        error(13, "Cannot parse the key"),
    ];
    assert_eq!(
        causes(&errors, &[], true),
        [Cause::Gap(SandboxGap::File), Cause::Guess(Guess::Redaction)]
    );
}

#[test]
fn a_gap_excuses_only_the_resource_whose_call_it_was() {
    let (marked, other) = (
        error(8, &crate::wire::gap::marked("a call")),
        error(1, "bad policy"),
    );
    assert_eq!(
        causes(&[marked, other.clone()], &["a call"], false),
        [Cause::Gap(SandboxGap::Answer), Cause::Own]
    );
    let refused = error(1, "StatusCode: 400, MalformedPolicyDocument");
    assert_eq!(
        causes(&[other, refused], &["a call"], false),
        [Cause::Gap(SandboxGap::SomeAnswer), Cause::Own]
    );
}

#[test]
fn an_error_concerns_a_guess_that_it_points_at_names_or_quotes() {
    for (line, summary, expected) in [
        (3, "bad", true),
        (2, "the VPC is malformed", true),
        (2, "tfsleuthvpc is malformed", true),
        (2, "the range is too small", false),
        (13, "Cannot parse the private key", true),
        (15, "Unsupported attribute", false),
    ] {
        assert_eq!(
            with_provenance(true, |it| concerns_a_guess(&error(line, summary), it)),
            expected,
            "{summary}"
        );
    }
}

#[test]
fn the_record_shows_that_a_named_parent_is_absent() {
    let absent = |line, call: &str| {
        let mut step = StepResult::default();
        step.record.calls.push(crate::model::Call {
            is_write: false,
            name: call.to_owned(),
            status: 404,
        });
        with_provenance(true, |it| {
            names_an_absent_object(&error(line, ""), &step, it)
        })
    };
    assert!(absent(8, "GET /v1/namespace/x"));
    assert!(!absent(8, "GET /v1/job/x"));
    assert!(!absent(10, "iam GetRole"));
}

#[test]
fn an_error_that_names_its_resource_only_in_its_text_is_still_that_resources() {
    let error = Diagnostic {
        summary: "Provider produced inconsistent result after apply".to_owned(),
        detail:
            "When applying changes to aws_iam_role.plain, provider produced an unexpected new value"
                .to_owned(),
        ..Diagnostic::default()
    };
    assert_eq!(
        causes(&[error], &[], false),
        [Cause::Gap(SandboxGap::ReadBack)]
    );
}
