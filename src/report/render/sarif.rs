//! A check's findings in SARIF 2.1.0, for code scanning.

use itertools::Itertools;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::report::{Annotation, Check};
use crate::text::redact;

const RULES: [(&str, &str); 9] = [
    ("init", "Found before the engine could start"),
    ("test", "A test of the module fails"),
    ("format", "A file is not formatted"),
    ("validate", "Found by validating"),
    ("plan", "Found by planning"),
    ("apply", "Found by applying"),
    ("second-plan", "The plan after applying is not empty"),
    ("replace", "A resource will be replaced"),
    ("delete", "A resource will be deleted"),
];

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

impl Check {
    /// Code scanning refuses a result with no location, so those are notifications.
    pub(crate) fn sarif(&self) -> Value {
        let rules = RULES.map(|(id, text)| json!({"id": id, "shortDescription": {"text": text}}));
        let notifications = self.roots.iter().filter_map(|root| {
            let unplaced = root
                .diagnostics
                .iter()
                .filter(|it| it.is_new_error() && it.file.is_none());
            let said = root
                .reason
                .iter()
                .chain(unplaced.map(|it| &it.summary))
                .join(" ");
            let text = plain(&format!("{}: {said}", root.path));
            (!said.is_empty()).then(|| json!({"level": "warning", "message": {"text": text}}))
        });
        json!({
            "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
            "version": "2.1.0",
            "runs": [{
                "tool": {"driver": {"name": "tfsleuth", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
                "invocations": [{
                    "executionSuccessful": self.unfinished().is_none(),
                    "toolExecutionNotifications": notifications.collect_vec(),
                }],
                "results": self.annotations().iter().map(result).collect_vec(),
            }],
        })
    }
}

fn result(annotation: &Annotation) -> Value {
    let Annotation { title, message, .. } = annotation;
    let text = if message.starts_with(title) {
        message.clone()
    } else {
        format!("{title}: {message}")
    };
    let file = redact(&annotation.file);
    json!({
        "ruleId": annotation.rule,
        "level": annotation.severity,
        "message": {"text": plain(&text)},
        "locations": [{"physicalLocation": {
            "artifactLocation": {"uri": utf8_percent_encode(&file, ESCAPED).to_string()},
            "region": {"startLine": annotation.line.max(1)},
        }}],
    })
}

/// In a message, `[text](target)` would be a link.
fn plain(text: &str) -> String {
    redact(text).replace("](", "] (")
}
