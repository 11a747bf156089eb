//! `action` and `publish`, against the GitHub stand-in.

mod access;
mod canary;
mod faults;
mod issues;
mod providers;
mod pull_requests;
mod saved_checks;
mod secrets;
mod snapshots;

use serde_json::{Value, json};

use crate::support::github::{GitHub, Job};

/// A report that lacks its configuration, so its verdict needs no sandbox.
const INCOMPLETE_REPORT: &str = "Apply fails.\n\n```\nTerraform v1.15.5\n\
    + provider registry.terraform.io/hashicorp/random v3.5.0\n```\n\n\
    ```\nError: Hash Generation Error\n\nbcrypt: password length exceeds 72 bytes\n```\n";

/// A new GitHub whose issue 1 was just opened.
fn with_issue() -> GitHub {
    let github = GitHub::start();
    github.open_issue("Apply fails", INCOMPLETE_REPORT);
    github
}

fn on_issue(github: &GitHub, action: &str) -> Job {
    github.job("issues", &github.issue_event(action, 1))
}

fn with(mut base: Value, changes: Value) -> Value {
    for (name, value) in changes.as_object().unwrap() {
        base[name] = value.clone();
    }
    base
}

fn saved_triage(verdict: &str) -> Value {
    json!({
        "schema": 1, "command": "triage", "verdict": verdict, "crash": false,
        "reading": {
            "is_bug_report": true, "providers": {}, "known_good": {}, "has_config": true,
            "resource_types": [], "errors": [],
        },
        "diagnoses": [], "repairs": [], "conditions": [], "missing": [], "notes": [],
    })
}

fn saved_regression() -> Value {
    let bisection = json!({
        "subject": "hashicorp/random", "reported": "3.5.0", "last_good": "3.4.3",
        "first_bad": "3.5.0", "searched": {"oldest": "3.4.3", "newest": "3.5.0"},
    });
    with(saved_triage("reproduced"), json!({"bisection": bisection}))
}

/// The title and body of the example report.
fn example_issue() -> (String, String) {
    let path = crate::support::project_file("examples/reports/random-password.md");
    let text = std::fs::read_to_string(path).unwrap();
    let (title, body) = text.trim_start_matches("# ").split_once('\n').unwrap();
    (title.to_owned(), body.to_owned())
}

#[track_caller]
fn only<T: std::fmt::Debug>(mut items: Vec<T>) -> T {
    assert_eq!(items.len(), 1, "{items:#?}");
    items.remove(0)
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}
