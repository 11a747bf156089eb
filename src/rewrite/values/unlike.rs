//! Other values for a second render, to show what rests on the first.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::text::pattern;

pub(crate) const OTHER_ACCOUNT: &str = "210987654321";

/// Of the same form, and unlike that of any other `place`. As little as can be is kept of the
/// value, so that editing a mock does not look like reading another output.
/// With `has_other_keys`, even which entries it has is a guess.
pub(crate) fn unlike(value: &Value, place: &str, has_other_keys: bool) -> Value {
    match value {
        Value::Object(fields) if !fields.is_empty() => fields
            .iter()
            .map(|(key, it)| (key, unlike(it, &format!("{place}.{key}"), has_other_keys)))
            .map(|(key, it)| (key.clone(), it))
            .chain(has_other_keys.then(|| (unlike_text("", place), Value::Null)))
            .collect(),
        Value::Object(_) => json!({ unlike_text("", place): unlike_text("", place) }),
        Value::Array(items) => (0..(items.len() + usize::from(has_other_keys)).max(4))
            .map(|index| unlike(&value[0], &format!("{place}.{index}"), has_other_keys))
            .collect(),
        Value::Bool(flag) => json!(!flag),
        Value::Number(_) => json!(2 + u16::from(Sha256::digest(place)[0])),
        Value::String(text) if text.starts_with("arn:") => json!(unlike_text(
            &format!("arn:aws:iam:us-east-1:{OTHER_ACCOUNT}:role/a"),
            place
        )),
        Value::String(text) if pattern!(r"^[\d.]+/\d+$").is_match(text) => {
            json!(unlike_text("10.0.0.0/16", place))
        }
        _ => json!(unlike_text("", place)),
    }
}

pub(crate) fn unlike_text(text: &str, place: &str) -> String {
    let digest = Sha256::digest(place);
    match pattern!(r"^\d+(\.\d+\.\d+\.\d+(?:/\d+)?)$").captures(text) {
        Some(address) => format!("{}{}", 11 + digest[0] % 100, &address[1]),
        None if matches!(text, "true" | "false") => (text == "false").to_string(),
        None => format!("{text}{}", u16::from_be_bytes([digest[0], digest[1]])),
    }
}
