//! Answers for what a unit asks of an account and of its pipeline.

use std::collections::BTreeMap;

use serde_json::Value;

use super::dependencies::{NO_UNIT, answered, placeholders, settings_of};
use crate::hcl::{Edit, Outline};
use crate::model::protocol::Rendering;
use crate::model::{
    AWS_ACCOUNT, Configuration, UNIT_FILE, VALUES_FILE, VARIED_VALUES_FILE, is_terragrunt_file,
    join,
};
use crate::rewrite::values::{OTHER_ACCOUNT, ValueShape, unlike_text};
use crate::text::pattern;

/// Terragrunt would hold its stand-in engine to `terraform_version_constraint`. This attribute is
/// inherited in the same way, and does nothing without a role.
pub(super) const CONSTRAINT_CARRIER: &str = "iam_assume_role_session_name";

/// How a second render differs from the first, whose JSON it holds.
#[derive(Clone, Copy)]
pub(crate) struct Variation<'a> {
    pub(crate) first: &'a Value,
    /// Whether `get_env` gives other values too. A unit may well not render with those.
    pub(crate) of_variables: bool,
}

pub(crate) fn outlines(unit: &Configuration) -> Vec<Outline> {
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
    let (files, outputs) = (&mut rendering.unit.files, placeholders(&outlines(unit)));
    for file in outlines(unit) {
        let mut edits = account_calls(&file, account);
        for node in &file.nodes {
            match node.name.as_str() {
                "dependency" => edits.push(answered(
                    (&file, node),
                    outputs.get(node.label(0)),
                    unit.links.get(&format!("dependency.{}", node.label(0))),
                    variation.map(|it| it.first),
                )),
                "dependencies" => edits.push((node.span.clone(), settings_of(&file, node))),
                "terraform_version_constraint" => edits.push((
                    node.span.clone(),
                    format!("{CONSTRAINT_CARRIER} = {}", file.native(node)),
                )),
                CONSTRAINT_CARRIER | "terragrunt_version_constraint" | "iam_role" | "engine" => {
                    edits.push(file.removal(node))
                }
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
                .map(|it| unlike_text(&it, &name)),
            _ => default.is_none().then(guess),
        };
        rendering.variables.extend(value.map(|it| (name, it)));
    }
    let values =
        [VALUES_FILE, VARIED_VALUES_FILE].map(|it| join(&unit.root, it).unwrap_or_default());
    if let Some(varied) = unit.files.get(&values[1]).filter(|_| variation.is_some()) {
        files.replace(&values[0], varied);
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
