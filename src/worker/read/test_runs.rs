//! The runs of a module's tests, as `test -json` prints them.

use serde::Deserialize;

use crate::model::{Diagnostic, Severity, TestRun};
use crate::worker::read::diagnostics::JsonDiagnostic;

#[derive(Deserialize)]
struct Event {
    #[serde(rename = "@testfile")]
    file: String,
    #[serde(rename = "@testrun")]
    run: String,
    test_run: Option<Progress>,
    diagnostic: Option<JsonDiagnostic>,
}

#[derive(Deserialize)]
struct Progress {
    status: Option<String>,
}

pub(in crate::worker) fn test_runs(stdout: &str) -> Vec<TestRun> {
    let mut runs: Vec<TestRun> = Vec::new();
    for event in stdout
        .lines()
        .filter_map(|it| serde_json::from_str::<Event>(it).ok())
    {
        let known = runs
            .iter()
            .position(|it| (&it.file, &it.name) == (&event.file, &event.run));
        let index = known.unwrap_or_else(|| {
            runs.push(TestRun {
                file: event.file,
                name: event.run,
                passed: None,
                errors: Vec::new(),
            });
            runs.len() - 1
        });
        match event.test_run.and_then(|it| it.status).as_deref() {
            Some("pass") => runs[index].passed = Some(true),
            Some("fail" | "error") => runs[index].passed = Some(false),
            _ => {}
        }
        runs[index].errors.extend(
            event
                .diagnostic
                .map(Diagnostic::from)
                .filter(|it| it.severity == Severity::Error),
        );
    }
    runs
}
