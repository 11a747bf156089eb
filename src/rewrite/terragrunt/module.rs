//! What Terragrunt would hand the engine: the source, with the unit's files and inputs laid over it.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use serde_json::Value;

use crate::hcl::modules::Module;
use crate::hcl::requirements::{LOCK_FILE, VERSION_FILES};
use crate::hcl::scanner::without_layout;
use crate::model::protocol::WORK;
use crate::model::{
    AWS_ACCOUNT, Configuration, EngineKind, GuessedInput, UNIT_FILE, ancestors, contained_path,
    is_terragrunt_file, join, name_of, relative,
};
use crate::rewrite::placeholders::variable_files;
use crate::rewrite::terragrunt::dependencies::{Feeds, output_uses, path_from, placeholders};
use crate::rewrite::terragrunt::guesses::CONSTRAINT_CARRIER;
use crate::rewrite::terragrunt::outlines;
use crate::rewrite::values::expression;
use crate::text::pattern;

/// An override, since the module may have an empty `backend` block of its own.
const BACKEND_FILE: &str = "terragrunt_override.tf";

pub(crate) enum Source {
    /// `None` if it is outside the repository.
    Folder(Option<String>),
    Remote {
        address: String,
        version: Option<String>,
    },
}

pub(crate) struct Renders<'a> {
    pub(crate) unit: &'a Configuration,
    pub(crate) first: Value,
    /// With other guesses. Without it, every input counts as a guess.
    pub(crate) second: Option<Value>,
    /// Some inputs could not be evaluated, so any blank in one is a guess.
    pub(crate) has_blanks: bool,
}

fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

fn texts(value: &Value) -> impl Iterator<Item = &str> {
    value
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str)
}

impl Source {
    /// As it is written in a file of `folder`.
    pub(super) fn of(source: &str, folder: &str) -> Self {
        if let Some(parts) = pattern!(r"^tfr://([^?]*)(?:\?version=([^&]*))?").captures(source) {
            let version = parts.get(2).map(|it| {
                percent_encoding::percent_decode_str(it.as_str())
                    .decode_utf8_lossy()
                    .into_owned()
            });
            return Self::Remote {
                address: parts[1].trim_start_matches('/').to_owned(),
                version,
            };
        }
        if source.contains(':') || pattern!(r"^[\w-]+(?:\.[\w-]+)+/").is_match(source) {
            return Self::Remote {
                address: source.to_owned(),
                version: None,
            };
        }
        Self::Folder(path_from(folder, source))
    }
}

impl Renders<'_> {
    pub(crate) fn source(&self) -> Source {
        let source = self.first["terraform"]["source"].as_str();
        Source::of(source.unwrap_or("."), &self.unit.root)
    }

    /// Makes `module`, whose root is the source's folder, what Terragrunt would have made of it.
    pub(crate) fn lay_over(&self, module: &mut Configuration) {
        let unit = self.unit;
        let own = unit.files.within(&unit.root).filter_map(|(path, _)| {
            let name = path[unit.root.len()..].trim_start_matches('/');
            (name == LOCK_FILE || !name.starts_with('.')).then(|| (name, path.to_owned()))
        });
        let pins = VERSION_FILES.into_iter().filter_map(|name| {
            Some((
                name,
                ancestors(&unit.root)
                    .filter_map(|it| join(it, name))
                    .find(|it| unit.files.get(it).is_some())?,
            ))
        });
        for (name, path) in own.chain(pins) {
            if let Some((copy, content)) = join(&module.root, name).zip(unit.files.get(&path)) {
                module.files.put(&copy, content);
                module.origins.insert(copy, path);
            }
        }
        self.generate(module);
        for (path, _) in module
            .files
            .clone()
            .iter()
            .filter(|(path, _)| path.rsplit('/').next() == Some(UNIT_FILE))
        {
            module.files.remove(path);
        }
        self.name_engine(module);
        self.pass_arguments(module);
        self.pass_inputs(module);
        // Those are in its inputs now.
        module.links.retain(|it, _| !it.starts_with("dependency."));
    }

    fn name_engine(&self, module: &mut Configuration) {
        let given = |name: &str| self.first[name].as_str().filter(|it| !it.is_empty());
        let program = given("terraform_binary");
        module.engine.kind = program.and_then(|it| match name_of(it) {
            name if name.contains("tofu") => Some(EngineKind::OpenTofu),
            name if name.contains("terraform") => Some(EngineKind::Terraform),
            _ => None,
        });
        module.engine.constraint = given(CONSTRAINT_CARRIER).map(str::to_owned);
    }

    fn generate(&self, module: &mut Configuration) {
        let mut write = |name: &str, content: &str, replaces: bool, is_guessed: bool| {
            let Some(path) =
                join(&module.root, name).filter(|it| replaces || module.files.get(it).is_none())
            else {
                return;
            };
            module.files.put(&path, content);
            module
                .origins
                .extend(join(&self.unit.root, UNIT_FILE).map(|it| (path.clone(), it)));
            module
                .guessed
                .extend(is_guessed.then(|| (path, GuessedInput::default())));
        };
        for (name, block) in
            entries(&self.first["generate"]).filter(|(_, it)| it["disable"] != true)
        {
            let is_guessed = self
                .second
                .as_ref()
                .is_none_or(|it| it["generate"][name] != *block);
            write(
                block["path"].as_str().unwrap_or_default(),
                block["contents"].as_str().unwrap_or_default(),
                block["if_exists"] != "skip",
                is_guessed,
            );
        }
        let state = &self.first["remote_state"];
        if let Some(backend) = state["backend"].as_str() {
            let settings = entries(&state["config"])
                .filter(|(name, it)| it.is_string() && pattern!(r"^[a-z_]+$").is_match(name))
                .map(|(name, it)| {
                    let other = self
                        .second
                        .as_ref()
                        .map(|it| &it["remote_state"]["config"][name]);
                    format!(
                        "{name} = {}\n",
                        expression(&with_guess_marked(it, other).into())
                    )
                })
                .join("");
            write(
                BACKEND_FILE,
                &format!(
                    "terraform {{\nbackend {} {{\n{settings}}}\n}}\n",
                    expression(&backend.into())
                ),
                true,
                false,
            );
        }
    }

    fn plan_arguments(&self) -> impl Iterator<Item = &Value> {
        entries(&self.first["terraform"]["extra_arguments"])
            .map(|(_, it)| it)
            .filter(|it| texts(&it["commands"]).contains(&"plan"))
    }

    fn pass_arguments(&self, module: &mut Configuration) {
        for extra in self.plan_arguments() {
            let words = texts(&extra["arguments"])
                .flat_map(|it| match it.split_once('=') {
                    Some((flag, value)) if flag.starts_with('-') => vec![flag, value],
                    _ => vec![it],
                })
                .collect_vec();
            let given = |flag| {
                words
                    .iter()
                    .tuple_windows()
                    .filter(move |(it, _)| it.trim_start_matches('-') == flag)
                    .map(|(_, value): (_, &&str)| *value)
            };
            let files = given("var-file")
                .chain(texts(&extra["required_var_files"]))
                .chain(texts(&extra["optional_var_files"]));
            let present = files
                .filter_map(|it| path_from(&module.root, it))
                .filter(|it| module.files.get(it).is_some())
                .map(|it| relative(&module.root, &it))
                .collect_vec();
            module.variable_files.extend(present);
            module.variables.extend(
                given("var")
                    .filter_map(|it| it.split_once('='))
                    .map(|(name, it)| (name.to_owned(), it.to_owned())),
            );
        }
    }

    /// Inputs go through the environment, so any other value comes before them.
    fn pass_inputs(&self, module: &mut Configuration) {
        let set: BTreeSet<_> = variable_files(module)
            .into_iter()
            .flat_map(|it| it.nodes)
            .map(|it| it.name)
            .chain(module.variables.keys().cloned())
            .collect();
        let root = Module::read(&module.files, &module.root);
        let exported: BTreeMap<_, _> = self
            .plan_arguments()
            .flat_map(|it| entries(&it["env_vars"]))
            .filter_map(|(name, it)| Some((name.strip_prefix("TF_VAR_")?, it)))
            .collect();
        let (placeholders, hidden) = (
            placeholders(&outlines(self.unit)),
            self.fed_by_hidden_outputs(),
        );
        let is_placeholder = |value: &Value| {
            placeholders
                .values()
                .flat_map(entries)
                .any(|(_, it)| it == value)
        };
        let written = self
            .unit
            .files
            .iter()
            .filter(|(path, _)| is_terragrunt_file(path))
            .flat_map(|(_, it)| without_layout(&String::from_utf8_lossy(it)))
            .collect_vec();
        for name in root
            .blocks("variable")
            .map(|(_, it)| it.label(0))
            .filter(|it| !set.contains(*it))
        {
            let input = &self.first["inputs"][name];
            let is_undecoded = self.has_blanks
                && (input.to_string().contains("\"\"")
                    || entries(&self.first["inputs"]).next().is_none());
            let other = match &self.second {
                _ if is_undecoded => Some(String::from_utf8_lossy(&written).into_owned()),
                Some(second) => Some(&second["inputs"][name])
                    .filter(|it| *it != input)
                    .map(Value::to_string),
                None => self.first["inputs"]
                    .get(name)
                    .map(|_| String::from_utf8_lossy(&written).into_owned()),
            };
            let value = exported.get(name).copied().unwrap_or(input);
            // The variable's own type makes a better guess than these.
            if !(value.is_null() || other.is_some() && (is_placeholder(value) || is_blank(value))) {
                module.variables.insert(
                    name.to_owned(),
                    value
                        .as_str()
                        .map_or_else(|| expression(value), str::to_owned),
                );
            }
            let words = |text: &str| {
                pattern!(r"\w+")
                    .find_iter(text)
                    .map(|it| it.as_str().to_owned())
                    .collect::<BTreeSet<_>>()
            };
            let is_hidden = hidden
                .iter()
                .any(|it| !matches!(it, Feeds::Input(other) if other != name));
            let other = other.or((is_hidden && !input.is_null()).then(|| input.to_string()));
            module.guessed.extend(other.map(|varied| {
                (
                    name.to_owned(),
                    GuessedInput {
                        unknowns: &words(&varied) - &words(&input.to_string()),
                        varied,
                        is_stand_in: false,
                    },
                )
            }));
        }
    }

    /// Where those outputs of other units go that are secret, or that only stand for a new id.
    fn fed_by_hidden_outputs(&self) -> Vec<Feeds> {
        let files = outlines(self.unit);
        let feeds = self.unit.links.iter().flat_map(|(address, linked)| {
            let uses = output_uses(&files, address.trim_start_matches("dependency."));
            let hidden = linked
                .values
                .iter()
                .filter(|(_, it)| it.as_ref().is_some_and(|it| it.value != it.shown));
            uses.into_iter().filter(move |it| {
                hidden
                    .clone()
                    .any(|(name, _)| it.output.as_ref().is_none_or(|it| it == name))
            })
        });
        feeds.map(|it| it.feeds).collect()
    }

    /// The files that inputs and generated files name by their whole path.
    pub(crate) fn named_files(&self) -> Vec<String> {
        let text = [&self.first["inputs"], &self.first["generate"]]
            .map(Value::to_string)
            .concat();
        text.split(WORK)
            .skip(1)
            .filter_map(|it| contained_path(it.split(['"', '\\']).next()?.trim_start_matches('/')))
            .collect()
    }
}

/// A backend's setting, with the part that another guess alters written as a pipeline's own variable would be.
fn with_guess_marked(value: &Value, other: Option<&Value>) -> String {
    let text = value.as_str().unwrap_or_default();
    let other = other
        .and_then(Value::as_str)
        .map_or_else(|| text.replace(AWS_ACCOUNT, ""), str::to_owned);
    let word = pattern!(r"[[:alnum:]]+");
    let shared: BTreeSet<_> = word.find_iter(&other).map(|it| it.as_str()).collect();
    let marked = word.replace_all(text, |it: &regex::Captures| match shared.contains(&it[0]) {
        true => it[0].to_owned(),
        false => format!("__{}__", &it[0]),
    });
    match marked == text && text != other {
        true => format!("{text}__guess__"),
        false => marked.into_owned(),
    }
}

fn is_blank(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().all(is_blank),
        other => other.is_null() || other == "",
    }
}
