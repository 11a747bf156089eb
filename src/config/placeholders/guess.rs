//! Plausible values, from a name and from how it is used. The same name always gives the same value.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde_json::{Value, json};

use crate::pattern::pattern;

/// Enough for the usual one subnet in each of three zones.
const LIST_LENGTH: usize = 3;

/// How a value is taken apart.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Shape {
    pub(super) fields: BTreeMap<String, Shape>,
    pub(super) element: Option<Box<Shape>>,
}

impl Shape {
    /// Adds the attributes and indexes that `text` starts with.
    pub(super) fn follow(&mut self, mut text: &str) {
        let mut shape = self;
        let step = pattern!(
            r#"^(?:\.([A-Za-z_][\w-]*)|\["([^"$\\]+)"\]|\.\*|\.\d+|\[(?:\*|\d+|count\.index)\])"#
        );
        for _ in 0..8 {
            let Some(found) = step.captures(text) else {
                break;
            };
            text = &text[found.get_match().end()..];
            shape = match found.get(1).or(found.get(2)) {
                Some(name) => shape.fields.entry(name.as_str().to_owned()).or_default(),
                None => shape.element.get_or_insert_default(),
            };
        }
    }

    /// `owner` is the type or variable that it belongs to, which says what kind of `id` is meant.
    pub(super) fn value(&self, owner: &str, name: &str, index: usize) -> Value {
        if !self.fields.is_empty() {
            let fields = self.fields.iter();
            return fields
                .map(|(name, it)| (name, it.value(owner, name, index)))
                .collect();
        }
        if matches!(name, "outputs" | "values" | "nonsensitive_values")
            || name.ends_with("tags")
            || name.ends_with("labels")
        {
            return json!({});
        }
        if self.element.is_some() || is_plural(name) {
            let element = self.element.clone().unwrap_or_default();
            let name = name.trim_end_matches('s');
            return (0..LIST_LENGTH)
                .map(|index| element.value(owner, name, index))
                .collect();
        }
        if pattern!(r"^(?:enable|is|has|create|use)_|enabled$").is_match(name) {
            return json!(false);
        }
        match name {
            "id" | "arn" | "name" => {
                text(&format!("{}_{name}", owner.trim_end_matches('s')), index)
            }
            _ => text(name, index),
        }
        .into()
    }
}

fn is_plural(name: &str) -> bool {
    name.ends_with('s')
        && !pattern!(r"(?:ss|us|dns|alias|tls|https|kms|sns|sqs|eks|rds|aws|days|seconds)$")
            .is_match(name)
}

pub(super) fn number(name: &str) -> u64 {
    match name {
        _ if name.contains("port") => 8080,
        _ if name.contains("memory") => 512,
        _ if name.contains("cpu") => 256,
        _ if pattern!("timeout|ttl|days|seconds|storage|retention").is_match(name) => 30,
        _ => 1,
    }
}

/// `index` tells the elements of a list apart.
pub(super) fn text(name: &str, index: usize) -> String {
    let name = name.to_ascii_lowercase().replace('-', "_");
    let plain: String = name
        .chars()
        .filter(char::is_ascii_alphanumeric)
        .take(14)
        .collect();
    let word = format!("x{plain}{index}");
    formed(&name, &word, index).unwrap_or(word)
}

/// A string in the form that a lower-case `name` calls for, if it calls for one, made around `word`.
pub(in crate::config) fn formed(name: &str, word: &str, index: usize) -> Option<String> {
    let has = |word: &str| name.split('_').any(|part| part == word);
    Some(match name.rsplit('_').next()? {
        "arn" => arn(name, word),
        "id" if has("account") || has("owner") => format!("12345678901{}", index + 2),
        "id" if has("project") => "tfsleuth-project".into(),
        "id" if has("zone") => format!("Z0000000000000000000{index}"),
        "id" | "ami" | "subnet" => {
            let kinds = [
                ("subnet", "subnet"),
                ("security", "sg"),
                ("sg", "sg"),
                ("table", "rtb"),
                ("ami", "ami"),
                ("vpc", "vpc"),
            ];
            let (_, prefix) = kinds.iter().find(|(word, _)| has(word))?;
            format!("{prefix}-0000000000000000{index}")
        }
        _ if has("cidr") && has("ipv6") => format!("2001:db8:{index}::/56"),
        _ if has("cidr") && has("subnet") => format!("10.0.{index}.0/24"),
        _ if has("cidr") => format!("10.{index}.0.0/16"),
        "ip" | "ipv4" => format!("192.0.2.{}", index + 1),
        "account" => format!("12345678901{}", index + 2),
        "project" => "tfsleuth-project".into(),
        "region" => "us-east-1".into(),
        "zone" | "az" if has("az") || has("availability") => {
            format!("us-east-1{}", ["a", "b", "c"][index % 3])
        }
        "email" => format!("{word}@example.com"),
        "url" | "uri" | "endpoint" => format!("https://{word}.example.com"),
        _ if ["domain", "fqdn", "host", "hostname", "dns", "zone"]
            .into_iter()
            .any(has) =>
        {
            format!("{word}.example.com")
        }
        "json" | "policy" => json!({"Version": "2012-10-17", "Statement": [
            {"Effect": "Deny", "Action": "s3:GetObject", "Resource": "*"}
        ]})
        .to_string(),
        "string" if has("secret") => "{}".into(),
        "type" if has("instance") => "t3.micro".into(),
        "version" => "1.0.0".into(),
        "port" | "count" | "size" | "days" | "seconds" | "number" => number(name).to_string(),
        "password" | "secret" | "token" => format!("Placeholder-{word}-0123456789"),
        _ => return None,
    })
}

fn arn(name: &str, word: &str) -> String {
    let kinds = [
        ("policy", "iam:", "policy/"),
        ("boundary", "iam:", "policy/"),
        ("role", "iam:", "role/"),
        ("user", "iam:", "user/"),
        ("cert", "acm:us-east-1", "certificate/"),
        ("key", "kms:us-east-1", "key/"),
        ("kms", "kms:us-east-1", "key/"),
        ("topic", "sns:us-east-1", ""),
        ("queue", "sqs:us-east-1", ""),
        ("lambda", "lambda:us-east-1", "function:"),
        ("secret", "secretsmanager:us-east-1", "secret:"),
    ];
    if name.contains("bucket") {
        return format!("arn:aws:s3:::{word}");
    }
    let kind = kinds.into_iter().find(|(hint, ..)| name.contains(hint));
    let (_, service, path) = kind.unwrap_or(("", "iam:", "role/"));
    format!("arn:aws:{service}:123456789012:{path}{word}")
}

/// As an expression. The values are our own, but the keys are the user's.
pub(super) fn expression(value: &Value) -> String {
    match value {
        Value::Object(fields) => {
            let mut fields = fields.iter().map(|(name, value)| {
                format!(
                    "{} = {}",
                    crate::config::modules::quoted(name),
                    expression(value)
                )
            });
            format!("{{ {} }}", fields.join(", "))
        }
        Value::Array(items) => format!("[{}]", items.iter().map(expression).join(", ")),
        scalar => scalar.to_string(),
    }
}
