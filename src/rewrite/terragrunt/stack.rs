//! Has Terragrunt generate one level of a stack from empty templates, and say what their sources are.
//!
//! The sandbox has no network, so a source is fetched outside it once it is known.

use std::collections::BTreeMap;

use serde_json::Value;

use super::guesses::{Variation, rendering};
use super::module::Source;
use crate::hcl::Outline;
use crate::model::protocol::{Rendering, WORK};
use crate::model::{Configuration, STACK_FILE, UNIT_FILE, VALUES_FILE, folder_of, join, name_of};

/// Where a stack's units go, unless they say otherwise.
const GENERATED: &str = ".terragrunt-stack";
const TEMPLATE: &str = ".tfsleuth-template";
/// Starts the path of a unit whose values are another's settings.
const SETTINGS_OF: &str = "tfsleuth-settings-";

/// A `unit` or `stack` block.
pub(crate) struct Component {
    pub(crate) is_stack: bool,
    pub(crate) folder: String,
    pub(crate) written_source: String,
    pub(crate) source: Source,
    /// What Terragrunt writes beside the template's files, by name.
    pub(crate) files: BTreeMap<String, String>,
}

/// With `is_varied`, under other guesses.
pub(crate) fn generation(stack: &Configuration, is_varied: bool) -> Rendering {
    let mut stack = stack.clone();
    let path = join(&stack.root, STACK_FILE).unwrap_or_default();
    let file = Outline::new(&path, stack.files.get(&path).unwrap_or_default());
    let (mut edits, mut more) = (Vec::new(), String::new());
    let source = format!("\"{WORK}/{TEMPLATE}\"");
    let blocks = file
        .nodes
        .iter()
        .filter(|it| ["unit", "stack"].contains(&&*it.name));
    for (index, block) in blocks.enumerate().filter(|_| file.parses()) {
        let written = |name| block.get(name).map_or("null", |it| file.native(it));
        more += &format!(
            "\nunit \"{SETTINGS_OF}{index}\" {{\nsource = {source}\npath = \"{SETTINGS_OF}{index}\"\nvalues = {{\nkind = {:?}\nsource = {}\npath = {}\nis_beside = {}\n}}\n}}\n",
            block.name,
            written("source"),
            written("path"),
            written("no_dot_terragrunt_stack"),
        );
        edits.extend(
            block
                .get("source")
                .and_then(|it| it.value.clone())
                .map(|it| (it, source.clone())),
        );
        if block.name == "stack" {
            let heading = file.slice(&block.span).find('{').unwrap_or_default();
            edits.push((
                block.span.start..block.span.start + heading,
                format!("unit \"stack-{index}\" "),
            ));
        }
    }
    stack
        .files
        .replace(&path, [file.edited(edits), more.into()].concat());
    stack.files.put(&format!("{TEMPLATE}/{UNIT_FILE}"), "");
    let variation = Variation {
        first: &Value::Null,
        of_variables: true,
    };
    rendering(&stack, is_varied.then_some(variation))
}

/// `generated` has the text of each file that Terragrunt wrote, by its path from the stack's folder.
pub(crate) fn components(stack: &str, generated: &Value) -> Vec<Component> {
    let files = || {
        generated
            .as_object()
            .into_iter()
            .flatten()
            .filter_map(|(path, it)| Some((path, it.as_str()?)))
    };
    let settings = files().filter(|(path, _)| {
        name_of(folder_of(path)).starts_with(SETTINGS_OF) && name_of(path) == VALUES_FILE
    });
    let components = settings.filter_map(|(path, text)| {
        let file = Outline::new(path, text.as_bytes());
        let setting = |name| Some(file.bare(file.nodes.iter().find(|it| it.name == name)?));
        let inside = join(
            if setting("is_beside")? == "true" {
                ""
            } else {
                GENERATED
            },
            setting("path")?,
        )?;
        let own =
            files().filter(|(path, _)| folder_of(path) == inside && name_of(path) != UNIT_FILE);
        Some(Component {
            is_stack: setting("kind")? == "stack",
            folder: join(stack, &inside)?,
            written_source: setting("source")?.to_owned(),
            source: Source::of(setting("source")?, stack),
            files: own
                .map(|(path, it)| (name_of(path).to_owned(), it.to_owned()))
                .collect(),
        })
    });
    components.collect()
}
