//! What a change reaches, and what `init` refuses.

use std::collections::BTreeMap;
use std::time::Duration;

use super::Side;
use super::findings::Findings;
use super::traced_root::TracedRoot;
use crate::model::{
    Configuration, Depth, Diagnostic, EngineKind, Files, ProviderFacts, StepKind, StepResult,
    Toolchain, Version,
};
use crate::rewrite::placeholders::Placeholders;
use crate::verdict::comparison::impact::Impact;
use crate::verdict::comparison::{Comparison, ComparisonInput, Finding, init};

pub(super) fn side(files: &[(&str, &str)]) -> Side {
    let configuration = Configuration {
        files: Files::of(files),
        ..Configuration::default()
    };
    Side {
        unedited: Default::default(),
        outages: Default::default(),
        bystanders: Default::default(),
        missing_modules: Default::default(),
        requirements: crate::hcl::requirements(&configuration),
        configuration,
        substitutes: BTreeMap::new(),
        toolchain: Toolchain {
            engine: EngineKind::Terraform,
            engine_version: Version::new(1, 9, 0),
            providers: BTreeMap::new(),
        },

        absent: BTreeMap::new(),
        notes: Vec::new(),
    }
}

fn root(side: &Side) -> TracedRoot<'_> {
    let mut root = TracedRoot::new(side, &Placeholders::default()).unwrap();
    root.refill(&Placeholders::default()).unwrap();
    root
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
        let now = root(&now);
        let impact = Impact::between(&root(&before), &now);
        [
            "module.m[\"a.b\"].x_y.uses[0]",
            "module.m.x_y.apart",
            "x_y.after",
        ]
        .map(|address| impact.includes(&now.graph.find(address).unwrap()))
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
        let (head, mut findings) = (root(&head), Findings::new(Impact::Everything));
        applied.map(|step| findings.note_head(&head, StepKind::Apply, step));
        ProviderFacts::of("nomad")
            .prerequisite
            .as_ref()
            .unwrap()
            .judge(
                Some(&root(&base)),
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

fn judged(base: &[(&str, &str)], head: &[(&str, &str)]) -> Comparison {
    let pair = ComparisonInput {
        base: Some(side(base)),
        head: side(head),
        setup: None,
        depth: Depth::Apply,
        time: Duration::ZERO,
        time_limit: "",
        exports: false,
        names: ["", ""],
    };
    let mut comparison = Comparison::default();
    init::judge(&pair, &mut comparison);
    comparison
}

#[test]
fn what_init_refuses_is_an_error_unless_the_base_has_it_too() {
    let requires = |constraint: &str| {
        format!(
            "terraform {{\n  required_providers {{\n    random = {{ version = \"{constraint}\" }}\n  }}\n}}\n"
        )
    };
    let backend =
        |inside: &str| format!("terraform {{\n  backend \"local\" {{\n{inside}\n  }}\n}}\n");
    let lock = "provider \"hashicorp/random\" {\n  version = \"3.5.1\"\n}\n";
    for (main, other, expected) in [
        (requires("^3.5"), ("a.tf", String::new()), "malformed"),
        (
            requires("~> 3.5.0"),
            (
                "a.tf",
                "provider \"random\" { version = \">= 3.6\" }".into(),
            ),
            "conflict",
        ),
        (
            requires("> 3.5.0, < 3.5.2, != 3.5.1"),
            ("a.tf", String::new()),
            "conflict",
        ),
        (requires("> 3.5.0, != 3.5.1"), ("a.tf", String::new()), ""),
        (requires("< 3.0"), ("a_override.tf", requires("> 3.5")), ""),
        (
            requires("~> 3.6"),
            (".terraform.lock.hcl", lock.into()),
            "outside",
        ),
        (requires("~> 3.5"), (".terraform.lock.hcl", lock.into()), ""),
        (
            "terraform { required_version = \">= 1.9\" }".into(),
            (".terraform-version", "1.8.0".into()),
            "outside",
        ),
        (
            backend(""),
            ("a.tf", "terraform {\n  cloud {}\n}".into()),
            "two backends",
        ),
        (backend(""), ("override.tf", backend("")), ""),
        (backend("lock = var.a"), ("a.tf", String::new()), "refers"),
    ] {
        let head = [("main.tf", main.as_str()), (other.0, &other.1)];
        let errors = |base| -> Vec<_> {
            judged(base, &head)
                .findings
                .into_iter()
                .filter(Finding::is_new_error)
                .map(|it| it.text().0)
                .collect()
        };
        assert_eq!(
            errors(&[]).len(),
            usize::from(!expected.is_empty()),
            "{head:?}"
        );
        assert!(errors(&[]).concat().contains(expected), "{head:?}");
        assert!(errors(&head).is_empty());
        assert!(judged(&head, &head).doubts.is_empty());
    }
}

#[test]
fn another_state_and_a_variable_that_lost_its_value_are_doubts() {
    let backend = |inside: &str| format!("terraform {{\n  backend \"s3\" {{\n{inside}\n  }}\n}}\n");
    let (a, b) = (
        "variable \"a\" {}\n",
        "variable \"a\" {}\nvariable \"b\" {}\n",
    );
    for (base, head, expected) in [
        (
            [&*backend("key = \"a\""), ""],
            [&*backend("key = \"b\""), ""],
            "Backend",
        ),
        (
            [&*backend("key = \"a\""), ""],
            [&*backend("key   = \"a\"\nencrypt = true"), ""],
            "",
        ),
        ([a, "a = 1"], [a, ""], "\"a\""),
        ([a, "a = 1"], [b, "a = 1"], "\"b\""),
        ([b, "b = 1"], [b, ""], "\"b\""),
        ([a, ""], [b, ""], "\"b\""),
        ([b, ""], [b, ""], ""),
    ] {
        let [base, head] =
            [base, head].map(|[main, values]| [("main.tf", main), ("terraform.tfvars", values)]);
        let doubts = judged(&base, &head).doubts;
        let doubt: String = doubts.iter().map(|it| format!("{it:?}")).collect();
        assert!(
            doubt.contains(expected) && doubt.is_empty() == expected.is_empty(),
            "{head:?}: {doubt}"
        );
    }
}
