//! Diagnostics in pasted `-json` output.

use serde_json::Value;
use serde_json::json;

use super::parts::set_message;
use super::{Line, Place};
use crate::model::{Diagnostic, Severity};

/// The most lines of a `validate -json` document.
const LONGEST_DOCUMENT: usize = 5_000;

/// One object on one line.
pub(super) fn read(text: &str) -> Option<Vec<Diagnostic>> {
    let text = text.trim();
    if !text.starts_with('{') || !text.contains("\"diagnostic") {
        return None;
    }
    let object: Value = serde_json::from_str(text).ok()?;
    // A provider's own log has the parts at the top.
    let logged = json!({
        "severity": object["diagnostic_severity"].as_str().map(str::to_lowercase),
        "summary": object["diagnostic_summary"],
        "detail": object["diagnostic_detail"],
    });
    let listed = object["diagnostics"].as_array().into_iter().flatten();
    Some(
        listed
            .chain([&object["diagnostic"], &logged])
            .filter_map(diagnostic)
            .collect(),
    )
}

/// The indented output of `validate -json`, from its list of diagnostics on.
pub(super) fn read_document(lines: &[Line]) -> Option<(Vec<Diagnostic>, usize)> {
    let opens =
        |line: &Line| matches!(line.text.trim(), "\"diagnostics\": [" | "\"diagnostic\": {");
    if !opens(&lines[0]) {
        return None;
    }
    let rest = lines[1..]
        .iter()
        .take(LONGEST_DOCUMENT)
        .take_while(|line| line.place != Place::Boundary && !opens(line));
    let text: String = std::iter::once(&lines[0])
        .chain(rest)
        .flat_map(|line| [line.text, "\n"])
        .collect();
    let (_, text) = text.split_once(':')?;
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<Value>();
    let value = values.next()?.ok()?;
    let length = text.get(..values.byte_offset())?.lines().count();
    let listed = value.as_array().into_iter().flatten();
    Some((
        listed.chain([&value]).filter_map(diagnostic).collect(),
        length,
    ))
}

fn diagnostic(object: &Value) -> Option<Diagnostic> {
    let text = |pointer: &str| {
        object
            .pointer(pointer)
            .and_then(Value::as_str)
            .map(str::to_owned)
    };
    let values = object
        .pointer("/snippet/values")
        .and_then(Value::as_array)
        .into_iter()
        .flatten();
    let mut found = Diagnostic {
        severity: if object["severity"] == "warning" {
            Severity::Warning
        } else {
            Severity::Error
        },
        address: text("/address"),
        file: text("/range/filename"),
        line: object
            .pointer("/range/start/line")
            .and_then(Value::as_u64)
            .and_then(|line| line.try_into().ok()),
        context: text("/snippet/context"),
        code: text("/snippet/code"),
        values: values
            .filter_map(|value| {
                Some(format!(
                    "{} {}",
                    value["traversal"].as_str()?,
                    value["statement"].as_str()?
                ))
            })
            .collect(),
        ..Diagnostic::default()
    };
    let message = format!(
        "{}\n\n{}",
        text("/summary")?,
        text("/detail").unwrap_or_default()
    );
    set_message(&mut found, &message.lines().collect::<Vec<_>>());
    Some(found)
}
