//! Who is blamed for the errors that real services give.

use std::collections::BTreeMap;

use super::Side;
use super::blame::UnverifiedReason;
use super::candidate::Candidate;
use super::findings::{Findings, Reach};
use crate::hcl::Requirements;
use crate::model::{
    Configuration, Diagnostic, EngineKind, Files, ProviderFacts, StepKind, StepResult, Toolchain,
    Version,
};
use crate::rewrite::placeholders::Placeholders;

fn side(files: &[(&str, &str)]) -> Side {
    Side {
        configuration: Configuration {
            files: Files::of(files),
            ..Configuration::default()
        },
        toolchain: Toolchain {
            engine: EngineKind::Terraform,
            engine_version: Version::new(1, 9, 0),
            providers: BTreeMap::new(),
        },
        requirements: Requirements::default(),
        absent: BTreeMap::new(),
        notes: Vec::new(),
    }
}

fn candidate(side: &Side) -> Candidate<'_> {
    let mut candidate = Candidate::new(side, &Placeholders::default()).unwrap();
    candidate.refill(&Placeholders::default()).unwrap();
    candidate
}

fn failure(address: &str, line: u32, summary: &str) -> StepResult {
    let error = Diagnostic {
        summary: summary.to_owned(),
        address: Some(address.to_owned()),
        file: Some("main.tf".to_owned()),
        line: Some(line),
        ..Diagnostic::default()
    };
    StepResult {
        failed: true,
        diagnostics: vec![error],
        ..StepResult::default()
    }
}

#[test]
fn an_error_is_excused_only_by_what_it_rests_on() {
    let side = side(&[(
        "main.tf",
        r#"resource "aws_iam_role" "plain" {}
resource "aws_subnet" "mixed" {
  vpc_id     = var.vpc_id
  cidr_block = "wrong"
}
data "aws_vpc" "real" {}
data "aws_iam_policy_document" "own" {}
resource "nomad_job" "a" {}
resource "local_file" "a" {}
variable "vpc_id" {}
"#,
    )]);
    let guessed = Some(UnverifiedReason::RestsOn("var.vpc_id".into()));
    for (address, line, summary, expected) in [
        ("aws_iam_role.plain", 1, "MalformedPolicyDocument", None),
        (
            "aws_iam_role.plain",
            1,
            "NoSuchEntity: Policy",
            Some(UnverifiedReason::Elsewhere),
        ),
        (
            "aws_iam_role.plain",
            1,
            "Provider produced inconsistent result after apply",
            Some(UnverifiedReason::Gap),
        ),
        (
            "aws_subnet.mixed",
            2,
            "InvalidParameterValue",
            guessed.clone(),
        ),
        ("aws_subnet.mixed", 3, "invalid id", guessed),
        ("aws_subnet.mixed", 4, "invalid CIDR", None),
        (
            "data.aws_vpc.real",
            6,
            "no matching EC2 VPC found",
            Some(UnverifiedReason::LookUp),
        ),
        ("data.aws_iam_policy_document.own", 7, "duplicate Sid", None),
        ("nomad_job.a", 8, "namespace \"a\" does not exist", None),
        (
            "local_file.a",
            9,
            "open templates/a.tpl: no such file or directory",
            None,
        ),
        (
            "local_file.a",
            9,
            "open build/a.zip: no such file or directory",
            Some(UnverifiedReason::OutsideFile),
        ),
    ] {
        let step = failure(address, line, summary);
        assert_eq!(
            candidate(&side).unverified_reason(&step.diagnostics[0], &step),
            expected,
            "{summary}"
        );
    }
}

#[test]
fn a_change_reaches_through_modules_and_a_comment_reaches_nothing() {
    let child = (
        "m/main.tf",
        "variable \"a\" {}\nresource \"x_y\" \"uses\" { a = var.a }\nresource \"x_y\" \"apart\" {}\noutput \"b\" { value = x_y.uses.id }\n",
    );
    let main = |call: &str| {
        format!(
            "module \"m\" {{\n  source = \"./m\"\n  {call}\n}}\nresource \"x_y\" \"after\" {{ a = module.m.b }}\n"
        )
    };
    let before = side(&[("main.tf", &main("a = 1")), child]);
    let reached = |call: &str| {
        let now = side(&[("main.tf", &main(call)), child]);
        let now = candidate(&now);
        let reach = Reach::between(&candidate(&before), &now);
        [
            "module.m[\"a.b\"].x_y.uses[0]",
            "module.m.x_y.apart",
            "x_y.after",
        ]
        .map(|address| reach.includes(&now.graph.find(address).unwrap()))
    };
    assert_eq!(reached("# note\n a    = 1"), [false; 3]);
    assert_eq!(reached("a = 2"), [true, false, true]);
}

#[test]
fn a_node_pool_is_missing_only_if_nothing_creates_it_and_the_base_does_without() {
    let job = |name| {
        format!(
            "resource \"nomad_job\" \"{name}\" {{\n  jobspec = file(\"${{path.module}}/job.hcl\")\n}}\n"
        )
    };
    let spec = ("job.hcl", "job \"a\" {\n  node_pool = \"gpu\"\n}\n");
    let pool = "resource \"nomad_node_pool\" \"gpu\" { name = \"gpu\" }\n";
    let refused = failure(
        "nomad_job.new",
        1,
        "error applying jobspec: job \"a\" is in nonexistent node pool \"gpu\"",
    );
    let new_errors = |base: &str, extra: &str, applied: Option<&StepResult>| {
        let [base, head] =
            [base.to_owned(), job("new") + extra].map(|text| side(&[("main.tf", &text), spec]));
        let (head, mut findings) = (candidate(&head), Findings::new(Reach::Everything));
        applied.map(|step| findings.note_head(&head, StepKind::Apply, step));
        ProviderFacts::of("nomad")
            .prerequisite
            .as_ref()
            .unwrap()
            .judge(
                Some(&candidate(&base)),
                &head,
                None,
                applied.is_some(),
                &mut findings,
            );
        findings
            .findings
            .iter()
            .filter(|it| it.is_new_error())
            .count()
    };
    for applied in [None, Some(&refused)] {
        assert_eq!(new_errors("", "", applied), 1);
        assert_eq!(new_errors(&job("old"), "", applied), 0);
    }
    assert_eq!(new_errors("", pool, None), 0);
}
