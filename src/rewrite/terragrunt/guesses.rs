//! Answers for what a unit asks of an account, of its pipeline and of other units' states.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::hcl::{Edit, Node, Outline};
use crate::model::protocol::{Rendering, WORK};
use crate::model::{AWS_ACCOUNT, Configuration, Schemas, UNIT_FILE, is_terragrunt_file};
use crate::rewrite::values::{ValueShape, expression};
use crate::text::pattern;

/// An empty unit, which every `dependency` is pointed at.
const NO_UNIT: &str = ".tfsleuth-dependency";
const OTHER_ACCOUNT: &str = "210987654321";

/// How a second render differs from the first, whose JSON it holds.
#[derive(Clone, Copy)]
pub(crate) struct Variation<'a> {
    pub(crate) first: &'a Value,
    /// Whether `get_env` gives other values too. A unit may well not render with those.
    pub(crate) of_variables: bool,
}

fn outlines(unit: &Configuration) -> Vec<Outline> {
    unit.files
        .iter()
        .filter(|(path, _)| is_terragrunt_file(path))
        .map(|(path, content)| Outline::new(path, content))
        .collect()
}

pub(crate) fn rendering(unit: &Configuration, variation: Option<Variation>) -> Rendering {
    let account = variation.map_or(AWS_ACCOUNT, |_| OTHER_ACCOUNT);
    let mut rendering = Rendering {
        unit: unit.clone(),
        variables: unit.pipeline_variables.clone(),
        account: account.to_owned(),
    };
    let (files, outputs) = (&mut rendering.unit.files, placeholders(unit));
    for file in outlines(unit) {
        let mut edits = account_calls(&file, account);
        for node in &file.nodes {
            match node.name.as_str() {
                "dependency" => edits.push(dependency(
                    &file,
                    node,
                    outputs.get(node.label(0)),
                    variation,
                )),
                "dependencies"
                | "terraform_version_constraint"
                | "terragrunt_version_constraint"
                | "iam_role"
                | "engine" => edits.push(file.removal(node)),
                _ => {}
            }
        }
        files.replace(&file.path, file.edited(edits));
    }
    files.put(&format!("{NO_UNIT}/{UNIT_FILE}"), "");
    for (name, default) in unset_variables(unit) {
        let guess = || {
            ValueShape::default()
                .value("", &name.to_lowercase(), 0)
                .as_str()
                .unwrap_or(account)
                .to_owned()
        };
        let value = match variation {
            Some(Variation {
                of_variables: true, ..
            }) => default
                .map_or(Some(guess()), |it| {
                    Some(it).filter(|it| !it.contains(['[', '{', '\\', '$']))
                })
                .map(|it| other_text(&it, &name)),
            _ => default.is_none().then(guess),
        };
        rendering.variables.extend(value.map(|it| (name, it)));
    }
    // An encrypted file has its keys in the clear, and stands for what it would decrypt to.
    for (path, content) in unit.files.iter().filter(|_| variation.is_some()) {
        if let Ok(text) = str::from_utf8(content)
            && text.contains("ENC[")
        {
            files.replace(path, text.replace("ENC[", "ENC[2"));
        }
    }
    rendering
}

/// What `get_env` reads and the pipeline is not known to set, each with its default.
fn unset_variables(unit: &Configuration) -> BTreeMap<String, Option<String>> {
    let mut found = BTreeMap::new();
    for file in outlines(unit) {
        for call in pattern!(r#"get_env\(\s*"(\w+)"\s*(?:,\s*"((?:[^"\\]|\\.)*)"\s*)?\)"#)
            .captures_iter(&file.text)
        {
            let default = call.get(2).map(|it| it.as_str().to_owned());
            found
                .entry(call[1].to_owned())
                .and_modify(|known: &mut Option<_>| *known = known.take().and(default.clone()))
                .or_insert(default);
        }
    }
    found.retain(|name, _| {
        !unit.pipeline_variables.contains_key(name) && !matches!(name.as_str(), "HOME" | "PATH")
    });
    found
}

/// Whether an edit may lie in a branch that neither render takes.
pub(crate) fn may_branch_on_a_guess(unit: &Configuration) -> bool {
    let has = |pattern: &regex::Regex| outlines(unit).iter().any(|it| pattern.is_match(&it.text));
    (!unset_variables(unit).is_empty() || has(pattern!(r"\bget_aws_\w+\(")))
        && has(pattern!(r"\s\?\s|\blookup\(|\[\s*(?:local\.|get_)"))
}

fn account_calls(file: &Outline, account: &str) -> Vec<Edit> {
    let calls = pattern!(r"\bget_aws_(\w+)\(\s*\)|\bsops_decrypt_file\b").captures_iter(&file.text);
    calls
        .map(|call| {
            let answer = match call.get(1).map(|it| it.as_str()) {
                None => "file".to_owned(),
                Some("caller_identity_arn") => format!("\"arn:aws:iam::{account}:root\""),
                Some(_) => format!("\"{account}\""),
            };
            (call.get_match().range(), answer)
        })
        .collect()
}

/// For each dependency, the outputs that the unit reads, in the shape of their uses.
pub(super) fn placeholders(unit: &Configuration) -> BTreeMap<String, Value> {
    let mut needs: BTreeMap<String, ValueShape> = BTreeMap::new();
    for file in outlines(unit) {
        for reference in file.references() {
            if let Some(name) = reference.target.strip_prefix("dependency.") {
                needs.entry(name.to_owned()).or_default().add_use(
                    reference,
                    1,
                    &Schemas::default(),
                );
            }
        }
    }
    needs
        .into_iter()
        .filter(|(_, it)| !it.fields.is_empty())
        .map(|(name, it)| (name.clone(), it.value("", &name, 0)))
        .collect()
}

/// The block, with its own mock outputs laid over the placeholders, whatever the command.
fn dependency(
    file: &Outline,
    block: &Node,
    placeholders: Option<&Value>,
    variation: Option<Variation>,
) -> Edit {
    let name = block.label(0);
    let first = variation
        .map(|it| &it.first["dependency"][name]["mock_outputs"])
        .filter(|it| it.is_object());
    let written = block
        .get("mock_outputs")
        .and_then(|it| it.value.as_ref())
        .map_or("{}", |it| file.slice(it));
    let outputs = match first {
        Some(first) => expression(&other_value(first, name)),
        None => format!(
            "merge({}, {written}\n)",
            expression(placeholders.unwrap_or(&json!({})))
        ),
    };
    (
        block.span.clone(),
        format!(
            "dependency {name:?} {{\nconfig_path = \"{WORK}/{NO_UNIT}\"\nskip_outputs = true\nmock_outputs = {outputs}\n}}"
        ),
    )
}

/// Of the same form, and unlike that of any other `place`. As little as can be is kept of the
/// value, so that editing a mock does not look like reading another output.
fn other_value(value: &Value, place: &str) -> Value {
    match value {
        Value::Object(fields) if !fields.is_empty() => fields
            .iter()
            .map(|(key, it)| (key, other_value(it, &format!("{place}.{key}"))))
            .collect(),
        Value::Object(_) => json!({ other_text("", place): other_text("", place) }),
        Value::Array(items) => (0..items.len().max(4))
            .map(|index| other_value(&value[0], &format!("{place}.{index}")))
            .collect(),
        Value::Bool(flag) => json!(!flag),
        Value::Number(_) => json!(2 + u16::from(Sha256::digest(place)[0])),
        Value::String(text) if text.starts_with("arn:") => json!(other_text(
            &format!("arn:aws:iam:us-east-1:{OTHER_ACCOUNT}:role/a"),
            place
        )),
        Value::String(text) if pattern!(r"^[\d.]+/\d+$").is_match(text) => {
            json!(other_text("10.0.0.0/16", place))
        }
        _ => json!(other_text("", place)),
    }
}

fn other_text(text: &str, place: &str) -> String {
    let digest = Sha256::digest(place);
    match pattern!(r"^\d+(\.\d+\.\d+\.\d+(?:/\d+)?)$").captures(text) {
        Some(address) => format!("{}{}", 11 + digest[0] % 100, &address[1]),
        None if matches!(text, "true" | "false") => (text == "false").to_string(),
        None => format!("{text}{}", u16::from_be_bytes([digest[0], digest[1]])),
    }
}
