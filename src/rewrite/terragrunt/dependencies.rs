//! A unit's `dependency` blocks: what they name, and the outputs that a render gets for each.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde_json::{Map, Value, json};

use crate::hcl::references::Access;
use crate::hcl::{Edit, Node, Outline};
use crate::model::protocol::WORK;
use crate::model::{Configuration, LinkedOutputs, Schemas, contained_path, join};
use crate::rewrite::values::{ValueShape, expression, unlike};

/// An empty unit, which every `dependency` is pointed at.
pub(super) const NO_UNIT: &str = ".tfsleuth-dependency";
/// The address of every path in a `dependencies` block.
pub(crate) const PATHS: &str = "dependencies";
/// Starts the name of a block whose mock outputs are another's settings, so that a render gives them.
const SETTINGS_OF: &str = "tfsleuth-";

/// A path as Terragrunt gives it, from the top of the repository.
pub(super) fn path_from(folder: &str, path: &str) -> Option<String> {
    match path.strip_prefix(WORK) {
        Some(inside) => contained_path(inside.trim_start_matches('/')),
        None => join(folder, path),
    }
}

/// A block's settings, as Terragrunt evaluates them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Dependency {
    /// From the top of the repository. `None` if it could not be evaluated here.
    pub(crate) path: Option<String>,
    pub(crate) is_enabled: bool,
    pub(crate) skips_outputs: bool,
    /// The mock outputs that an apply may use.
    mocks: Map<String, Value>,
    merges_mocks: bool,
}

impl Dependency {
    /// Those that take the place of outputs which the other unit lacks.
    pub(crate) fn mocks(&self, has_outputs: bool) -> impl Iterator<Item = (&String, &Value)> {
        self.mocks
            .iter()
            .filter(move |_| self.merges_mocks || !has_outputs)
    }
}

/// One place that reads a dependency.
#[derive(Clone, Debug)]
pub(crate) struct OutputUse {
    /// `None` if it may read any.
    pub(crate) output: Option<String>,
    pub(crate) feeds: Feeds,
    pub(crate) place: (String, u32),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Feeds {
    Input(String),
    AnyInput,
    /// Such as a generated file.
    Other,
}

pub(crate) fn output_uses(files: &[Outline], name: &str) -> Vec<OutputUse> {
    let target = format!("dependency.{name}");
    let uses = files.iter().flat_map(|file| {
        let references = file.references().iter().filter(|it| it.target == target);
        references.map(move |reference| {
            let holds = |it: &&Node| it.span.contains(&reference.span.start);
            let inputs = file
                .nodes
                .iter()
                .filter(|it| it.name == "inputs")
                .find(holds);
            OutputUse {
                output: match reference.accesses.get(1) {
                    Some(Access::Attribute(name)) => Some(name.clone()),
                    _ => None,
                },
                feeds: match inputs.map(|it| it.children.iter().find(holds)) {
                    Some(Some(input)) => Feeds::Input(input.name.clone()),
                    Some(None) => Feeds::AnyInput,
                    None => Feeds::Other,
                },
                place: (file.path.clone(), file.line_of(reference.span.start)),
            }
        })
    });
    uses.collect()
}

/// By address, from the JSON of a render.
pub(crate) fn dependencies(unit: &Configuration, rendered: &Value) -> Vec<(String, Dependency)> {
    let mut found = Vec::new();
    for (label, block) in rendered["dependency"].as_object().into_iter().flatten() {
        let (Some(name), settings) = (label.strip_prefix(SETTINGS_OF), &block["mock_outputs"])
        else {
            continue;
        };
        let commands = settings["mock_outputs_allowed_terraform_commands"].as_array();
        let may_mock = commands.is_none_or(|it| it.is_empty() || it.contains(&json!("apply")));
        let strategy = settings["mock_outputs_merge_strategy_with_state"].as_str();
        let at = |path: &Value| Dependency {
            path: path.as_str().and_then(|it| path_from(&unit.root, it)),
            is_enabled: settings["enabled"] != false,
            skips_outputs: settings["skip_outputs"] == true,
            mocks: settings["mock_outputs"]
                .as_object()
                .filter(|_| may_mock)
                .cloned()
                .unwrap_or_default(),
            merges_mocks: strategy
                .map_or(settings["mock_outputs_merge_with_state"] == true, |it| {
                    it != "no_merge"
                }),
        };
        match settings["paths"].as_array() {
            Some(paths) => found.extend(paths.iter().map(|it| (PATHS.to_owned(), at(it)))),
            None => found.push((format!("dependency.{name}"), at(&settings["config_path"]))),
        }
    }
    found
}

/// For each dependency, the outputs that the unit reads, in the shape of their uses.
pub(super) fn placeholders(files: &[Outline]) -> BTreeMap<String, Value> {
    let mut needs: BTreeMap<String, ValueShape> = BTreeMap::new();
    for reference in files.iter().flat_map(Outline::references) {
        if let Some(name) = reference.target.strip_prefix("dependency.") {
            let need = needs.entry(name.to_owned()).or_default();
            need.add_use(reference, 1, &Schemas::default());
        }
    }
    needs
        .into_iter()
        .filter(|(_, it)| !it.fields.is_empty())
        .map(|(name, it)| (name.clone(), it.value("", &name, 0)))
        .collect()
}

fn mocked(name: &str, outputs: &str) -> String {
    format!(
        "dependency {name:?} {{\nconfig_path = \"{WORK}/{NO_UNIT}\"\nskip_outputs = true\nmock_outputs = {outputs}\n}}\n"
    )
}

/// A block that only carries the settings of a `dependency` or `dependencies` block.
pub(super) fn settings_of(file: &Outline, block: &Node) -> String {
    let settings = block.children.iter().filter(|it| it.value.is_some());
    let mut entries = settings.map(|it| format!("{} = try({}\n, null)", it.name, file.native(it)));
    mocked(
        &format!("{SETTINGS_OF}{}", block.label(0)),
        &format!("{{ {} }}", entries.join(", ")),
    )
}

/// The block, with the other unit's outputs laid over its own mock outputs, and those over the
/// placeholders. `first` is the JSON of an earlier render, whose guesses are to be varied.
pub(super) fn answered(
    (file, block): (&Outline, &Node),
    placeholders: Option<&Value>,
    linked: Option<&LinkedOutputs>,
    first: Option<&Value>,
) -> Edit {
    let name = block.label(0);
    let earlier = first
        .map(|it| &it["dependency"][name]["mock_outputs"])
        .filter(|it| it.is_object());
    let written = block.get("mock_outputs").map_or("{}", |it| file.native(it));
    let mut outputs = match earlier {
        Some(earlier) => expression(&unlike(earlier, name, false)),
        None => format!(
            "merge({}, {written}\n)",
            expression(placeholders.unwrap_or(&json!({})))
        ),
    };
    if let Some(linked) = linked {
        let built = linked.values.iter().filter_map(|(name, it)| {
            Some((
                name,
                it.as_ref()
                    .map(|it| {
                        if first.is_some() {
                            &it.varied
                        } else {
                            &it.value
                        }
                    })?
                    .clone(),
            ))
        });
        let [built, names] =
            [built.collect(), linked.values.keys().cloned().collect()].map(|it| expression(&it));
        outputs = format!(
            "{{ for name, it in merge({outputs}, {built}) : name => it if contains({names}, name) }}"
        );
    }
    (
        block.span.clone(),
        mocked(name, &outputs) + &settings_of(file, block),
    )
}
