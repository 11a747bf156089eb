//! Errors, warnings and panics in a command's output.

use itertools::Itertools as _;
use serde::Deserialize;

use crate::failure::read_printed;
use crate::model::{Diagnostic, Severity, StepResult};
use crate::text::pattern;
use crate::worker::process::Finished;

/// A line of `plan -json` or `apply -json`, or all of `validate -json`.
#[derive(Deserialize)]
struct Message {
    diagnostic: Option<JsonDiagnostic>,
    diagnostics: Option<Vec<JsonDiagnostic>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct JsonDiagnostic {
    severity: String,
    summary: String,
    detail: String,
    address: Option<String>,
    range: Option<Range>,
    snippet: Option<Snippet>,
}

#[derive(Deserialize)]
struct Range {
    filename: String,
    start: Position,
}

#[derive(Deserialize)]
struct Position {
    line: u32,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Snippet {
    context: Option<String>,
    code: String,
    values: Option<Vec<Statement>>,
}

#[derive(Deserialize)]
struct Statement {
    traversal: String,
    statement: String,
}

impl From<JsonDiagnostic> for Diagnostic {
    fn from(json: JsonDiagnostic) -> Self {
        let snippet = json.snippet.unwrap_or_default();
        let values = snippet.values.into_iter().flatten();
        Self {
            severity: match json.severity.as_str() {
                "warning" => Severity::Warning,
                _ => Severity::Error,
            },
            summary: json.summary,
            detail: json.detail,
            address: json.address.filter(|address| !address.is_empty()),
            line: json.range.as_ref().map(|range| range.start.line),
            file: json.range.map(|range| range.filename),
            context: snippet.context,
            code: Some(snippet.code).filter(|code| !code.is_empty()),
            values: values
                .map(|value| format!("{} {}", value.traversal, value.statement))
                .collect(),
        }
    }
}

pub(in crate::worker) fn result(finished: &Finished) -> StepResult {
    let (mut diagnostics, text) = split(&finished.stdout);
    let failed = !finished.succeeded;
    let (said, complained) = (read_printed(&text), read_printed(&finished.stderr));
    // Standard output may quote a user's text, which can look like anything.
    let stdout_counts = failed && complained.diagnostics.is_empty() && diagnostics.is_empty();
    for (printed, counts) in [
        (said.diagnostics, stdout_counts),
        (complained.diagnostics, failed),
    ] {
        let printed = printed.into_iter();
        diagnostics.extend(printed.filter(|found| {
            (counts || found.severity == Severity::Warning)
                && !found.summary.ends_with("plugin crashed!")
        }));
    }
    let mut panics = complained
        .panics
        .into_iter()
        .chain(said.panics.into_iter().filter(|_| stdout_counts));
    let panic = panics.find(|_| failed);
    let explained = panic.is_some() || diagnostics.iter().any(|d| d.severity == Severity::Error);
    if failed && !explained {
        diagnostics.extend(unframed(&finished.stderr).or_else(|| unframed(&text)));
    }
    // The engine's order varies from run to run.
    diagnostics.sort_by_cached_key(|found| {
        let place = (found.file.clone(), found.line, found.address.clone());
        (
            found.severity,
            place,
            found.summary.clone(),
            found.detail.clone(),
        )
    });
    diagnostics.dedup();
    StepResult {
        failed,
        diagnostics,
        panic,
        ..StepResult::default()
    }
}

/// The diagnostics that came as JSON, and the lines that are not JSON.
fn split(stdout: &str) -> (Vec<Diagnostic>, String) {
    let (messages, text): (Vec<Message>, Vec<&str>) = match serde_json::from_str(stdout) {
        Ok(whole) => (vec![whole], Vec::new()),
        Err(_) => stdout
            .lines()
            // Old engines print this straight after the last warning.
            .filter(|line| !line.starts_with("Success! The configuration is valid"))
            .map(|line| {
                let is_event = line.starts_with("{\"@");
                let message = is_event.then(|| serde_json::from_str(line).ok()).flatten();
                message.ok_or(line)
            })
            .partition_result(),
    };
    let diagnostics = messages
        .into_iter()
        .flat_map(|message| {
            let several = message.diagnostics.into_iter().flatten();
            several.chain(message.diagnostic)
        })
        .map(Diagnostic::from);
    (diagnostics.collect(), text.join("\n"))
}

/// Some errors, mostly of old engines, are bare text.
fn unframed(text: &str) -> Option<Diagnostic> {
    let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    Some(Diagnostic {
        summary: lines.next()?.to_owned(),
        detail: lines.take(40).join("\n"),
        ..Diagnostic::default()
    })
}

/// The variables that `-var` set and the root module does not declare.
pub(in crate::worker) fn undeclared_variables(
    diagnostics: &[Diagnostic],
) -> impl Iterator<Item = String> {
    let named = pattern!(r#"^A variable named\s+"([^"]+)"\s+was\s+assigned\s+on\s+the\s+command"#);
    quoted(diagnostics, named)
}

/// The types that the engine did not find in a provider's schema.
pub(in crate::worker) fn unknown_types(diagnostics: &[Diagnostic]) -> impl Iterator<Item = String> {
    quoted(
        diagnostics,
        pattern!(r#"does not support [a-z ]+ "([^"]+)""#),
    )
}

fn quoted(diagnostics: &[Diagnostic], named: &regex::Regex) -> impl Iterator<Item = String> {
    diagnostics
        .iter()
        .filter_map(|diagnostic| Some(named.captures(&diagnostic.detail)?[1].to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn failed(stdout: &str, stderr: &str) -> StepResult {
        result(&Finished {
            stdout: stdout.into(),
            stderr: stderr.into(),
            ..Finished::default()
        })
    }

    #[test]
    fn a_streamed_diagnostic_keeps_its_place_and_values() {
        let stream = concat!(
            r#"{"@level":"info","type":"version"}"#,
            "\n",
            r#"{"@level":"error","diagnostic":{"severity":"error","summary":"Bad","detail":"Why.","address":"a.b[0]","range":{"filename":"m/x.tf","start":{"line":3}},"snippet":{"context":"resource \"a\" \"b\"","code":"  n = var.n","values":[{"traversal":"var.n","statement":"is 0"}]}}}"#,
        );
        let expected = Diagnostic {
            severity: Severity::Error,
            summary: "Bad".into(),
            detail: "Why.".into(),
            address: Some("a.b[0]".into()),
            file: Some("m/x.tf".into()),
            line: Some(3),
            context: Some(r#"resource "a" "b""#.into()),
            code: Some("  n = var.n".into()),
            values: vec!["var.n is 0".into()],
        };
        assert_eq!(failed(stream, "").diagnostics, [expected]);
    }

    #[test]
    fn a_failure_is_never_left_without_words() {
        let result = failed("", "\nflag provided but not defined: -x\nUsage\n");
        assert_eq!(
            result.diagnostics[0].summary,
            "flag provided but not defined: -x"
        );
    }

    #[test]
    fn text_that_a_working_command_prints_is_no_error() {
        let result = result(&Finished {
            succeeded: true,
            stdout: "Error: only an output\n\npanic: nor this\n\ngoroutine 1 [running]:\n".into(),
            ..Finished::default()
        });
        assert!(result.diagnostics.is_empty() && result.panic.is_none());
    }
}
