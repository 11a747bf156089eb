//! The named values in a body, whether it is JSON, XML or a form.

use serde_json::Value;

use super::message::Request;
use crate::text::pattern;

/// Larger bodies are uploads, and name nothing.
const LARGEST_BODY: usize = 1 << 20;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Field {
    /// Dotted, without indexes.
    pub(crate) path: String,
    pub(crate) value: String,
}

impl Field {
    /// Whether the value tells one object from another.
    pub(crate) fn is_identity(&self) -> bool {
        !self.value.is_empty()
            && pattern!(r"(?i)(?:name|ids?|identifier|arn|url|link|email)(?:\.member)?$")
                .is_match(&self.path)
            && !pattern!(r"(?i)request_?id$").is_match(&self.path)
    }
}

pub(crate) fn of_request(request: &Request) -> Vec<Field> {
    let mut fields = of_pairs(request.query());
    fields.extend(of_body(&request.body));
    fields
}

pub(crate) fn of_body(body: &[u8]) -> Vec<Field> {
    let text = match std::str::from_utf8(body) {
        Ok(text) if text.len() <= LARGEST_BODY => text.trim(),
        _ => return Vec::new(),
    };
    let mut fields = Vec::new();
    if let Ok(value) = serde_json::from_str(text) {
        add_json("", &value, &mut fields);
    } else if text.starts_with('<') {
        let leaves = pattern!(r"<([A-Za-z][A-Za-z0-9]*)>([^<]*)</").captures_iter(text);
        fields.extend(leaves.map(|leaf| Field {
            path: leaf[1].to_owned(),
            value: leaf[2].trim().to_owned(),
        }));
    } else if pattern!(r"^[A-Za-z0-9_.]+=").is_match(text) {
        fields = of_pairs(url::form_urlencoded::parse(text.as_bytes()));
    }
    fields
}

fn of_pairs<T: AsRef<str>>(pairs: impl Iterator<Item = (T, T)>) -> Vec<Field> {
    pairs
        .map(|(key, value)| Field {
            path: pattern!(r"\.[0-9]+")
                .replace_all(key.as_ref(), "")
                .into_owned(),
            value: value.as_ref().to_owned(),
        })
        .collect()
}

/// The parser bounds the depth.
fn add_json(path: &str, value: &Value, fields: &mut Vec<Field>) {
    const LONGEST_PATH: usize = 512;
    match value {
        _ if path.len() > LONGEST_PATH => {}
        Value::Null => {}
        Value::Array(items) => items.iter().for_each(|item| add_json(path, item, fields)),
        Value::Object(members) => {
            for (key, member) in members {
                let dot = if path.is_empty() { "" } else { "." };
                add_json(&format!("{path}{dot}{key}"), member, fields);
            }
        }
        leaf => fields.push(Field {
            path: path.to_owned(),
            value: leaf.as_str().map_or_else(|| leaf.to_string(), Into::into),
        }),
    }
}

/// The name at the end of a path, a URL or an ARN.
pub(crate) fn tail(value: &str) -> &str {
    value.rsplit(['/', ':']).next().unwrap_or(value)
}
