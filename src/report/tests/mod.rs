//! Tests that span the report's data, its wording and its formats.

mod canary;
mod check;
mod inert;
mod saved;
mod wording;

use super::{Canary, Report, Triage};

/// Each by the first release to have its command. They must open for ever, so they are never edited.
const SAVED: [&str; 4] = [
    include_str!("../../../tests/fixtures/saved/triage-1.json"),
    include_str!("../../../tests/fixtures/saved/canary-1.json"),
    include_str!("../../../tests/fixtures/saved/check-1.json"),
    include_str!("../../../tests/fixtures/saved/release-check-1.json"),
];

fn saved_triage() -> Triage {
    serde_json::from_str(SAVED[0]).unwrap()
}

fn saved_canary() -> Canary {
    serde_json::from_str(SAVED[1]).unwrap()
}

fn every_format(report: &Report) -> Vec<String> {
    let document = report.document();
    let mut printed = vec![
        report.to_json().unwrap(),
        document.to_text(false),
        document.to_markdown(usize::MAX),
        document.to_markdown(3_000),
    ];
    printed.extend(report.to_sarif());
    printed
}
