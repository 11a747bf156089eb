//! The report as JSON, for programs and for `publish`.

use std::fmt::Write;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Report;
use crate::model::bad_input;
use crate::text::harmless::is_hidden;
use crate::text::{Redactor, pattern, redact};

pub(crate) const SCHEMA: u64 = 1;

/// The result of a tfsleuth command. Fields may be added without a change of `schema`.
#[derive(Serialize, JsonSchema)]
#[schemars(title = "tfsleuth report")]
struct Versioned<'a> {
    #[schemars(extend("const" = SCHEMA))]
    schema: u64,
    #[serde(flatten)]
    report: &'a Report,
}

impl Report {
    pub(crate) fn to_json(&self) -> Result<String> {
        let versioned = Versioned {
            schema: SCHEMA,
            report: self,
        };
        Ok(print(serde_json::to_value(versioned)?))
    }

    pub(crate) fn from_json(text: &str) -> Result<Self> {
        let refuse = |error| bad_input(format!("not a saved tfsleuth report: {error}"));
        let value: Value =
            serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(refuse)?;
        match value.get("schema").and_then(Value::as_u64) {
            Some(SCHEMA) => serde_json::from_value(value).map_err(refuse),
            Some(other) => Err(bad_input(format!(
                "the report has schema {other}, and this tfsleuth reads only schema {SCHEMA}"
            ))),
            None => Err(bad_input(
                "not a saved tfsleuth report: it has no `schema` number",
            )),
        }
    }
}

/// Redacts, then writes as escapes whatever a terminal or the runner would obey.
pub(crate) fn print(value: Value) -> String {
    let mut printed = String::new();
    for c in format!("{:#}\n", redacted(value, &Redactor::default())).chars() {
        let opens_command = c == '[' && printed.ends_with("##");
        if is_hidden(c) || opens_command {
            for unit in c.encode_utf16(&mut [0; 2]) {
                let _ = write!(printed, "\\u{unit:04x}");
            }
        } else {
            printed.push(c);
        }
    }
    printed
}

/// A report or a part of one, without these secrets.
pub(crate) fn hide<T: Serialize + DeserializeOwned>(part: T, redactor: &Redactor) -> Result<T> {
    Ok(serde_json::from_value(redacted(
        serde_json::to_value(part)?,
        redactor,
    ))?)
}

fn redacted(value: Value, redactor: &Redactor) -> Value {
    // These hold names and our own words, which a secret such as "main" or "plan" must not spoil.
    let names = pattern!(
        r"^(?:\w*verdict|action|address|attributes|base|caused_by|command|commit|depends_on|depth|edits?|engine|environment|file|forced_by|gate|ids?|kind|moved_from|next_step|outcome|path|provider|root|settings_entry|severity|source|state|steps?|subject|unread_files)$"
    );
    let field = |(name, field): (String, Value)| {
        let field = if names.is_match(&name) {
            without_secret_keys(field, redactor)
        } else {
            redacted(field, redactor)
        };
        (redact(&name), field)
    };
    match value {
        Value::String(text) => Value::String(redactor.redact(&text)),
        Value::Array(items) => items.into_iter().map(|it| redacted(it, redactor)).collect(),
        Value::Object(fields) => fields.into_iter().map(field).collect(),
        scalar => scalar,
    }
}

/// The only part of a name that is a value is an instance's key.
fn without_secret_keys(name: Value, redactor: &Redactor) -> Value {
    match name {
        Value::String(text) => {
            let keys = pattern!(r#"\["(?:[^"\\]|\\.)*"\]"#);
            let hidden = keys.replace_all(&text, |key: &regex::Captures| redactor.redact(&key[0]));
            Value::String(redact(&hidden))
        }
        Value::Array(items) => (items.into_iter())
            .map(|it| without_secret_keys(it, redactor))
            .collect(),
        other => redacted(other, redactor),
    }
}

#[cfg(test)]
pub(super) fn schema() -> Value {
    schemars::schema_for!(Versioned<'_>).to_value()
}
