//! One root's ends of the links: the states that it writes and reads, and its outputs.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use itertools::Itertools;

use super::{Fit, HOLE, State, fit};
use crate::hcl::Node;
use crate::hcl::backend::{ADDRESS_SETTINGS, backend, is_address_setting};
use crate::hcl::graph::{STATE_READERS, Symbol};
use crate::hcl::modules::Module;
use crate::hcl::terms::{Term, Terms};
use crate::model::{
    Configuration, OutputNames, ancestors, folder_of, is_source, is_terragrunt_file, join, name_of,
};
use crate::rewrite::placeholders::Placeholders;
use crate::rewrite::terragrunt::{Dependency, OutputUse, PATHS, outlines, output_uses};
use crate::text::pattern;
use crate::verdict::comparison::Side;
use crate::verdict::comparison::traced_root::TracedRoot;

#[derive(Clone, Debug, Default)]
pub(crate) struct Wiring {
    pub(crate) path: String,
    pub(crate) is_unit: bool,
    /// More than one if the pipeline initialises it in several ways.
    pub(crate) writes: Vec<State>,
    pub(crate) backend_place: Option<(String, u32)>,
    /// Its text tells workspaces apart, and none is known.
    pub(crate) has_unknown_workspaces: bool,
    pub(crate) reads: Vec<Read>,
    /// `None` if they are not known.
    pub(crate) outputs: Option<BTreeSet<String>>,
    /// Of a unit that was not rendered, the files in its own folder.
    unrendered: Option<String>,
    /// Likewise, whether any of its files reads a state.
    may_read_states: bool,
}

/// A block that reads another root, or waits for it.
#[derive(Clone, Debug)]
pub(crate) struct Read {
    pub(crate) address: String,
    pub(crate) target: Target,
    pub(crate) outputs: OutputNames,
    pub(crate) place: Option<(String, u32)>,
    /// It is in a module whose other calls read another state, and they share one file.
    pub(crate) is_shared: bool,
    /// Of a `dependency`, where its outputs go.
    pub(crate) uses: Vec<OutputUse>,
    pub(crate) settings: Dependency,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Target {
    State(State),
    /// A folder.
    Unit(String),
}

impl Read {
    fn new(address: String, target: Target, place: Option<(String, u32)>) -> Self {
        Self {
            address,
            target,
            place,
            outputs: OutputNames::default(),
            is_shared: false,
            uses: Vec::new(),
            settings: Dependency::default(),
        }
    }

    /// The folder that it names, if that is known.
    pub(crate) fn unit(&self) -> Option<&str> {
        match &self.target {
            Target::Unit(path) => Some(path.as_str()).filter(|it| !it.contains(HOLE)),
            Target::State(_) => None,
        }
    }
}

impl Wiring {
    /// Of a root module. `path` is the unit's, if it was rendered from one.
    pub(crate) fn of_module(configuration: &Configuration, path: &str) -> Result<Self> {
        let root = Module::read(&configuration.files, &configuration.root);
        let outputs = root.blocks("output").map(|(_, it)| it.label(0).to_owned());
        let placed = |(file, line): (String, u32)| match configuration.origins.get(&file) {
            Some(origin) if name_of(origin) != name_of(&file) => (origin.clone(), 1),
            origin => (origin.cloned().unwrap_or(file), line),
        };
        let mut reads = state_reads(configuration)?;
        reads
            .iter_mut()
            .for_each(|it| it.place = it.place.take().map(placed));
        let place =
            backend(&root).map(|(file, it)| (file.path.clone(), file.line_of(it.span.start)));
        Ok(Self {
            path: path.to_owned(),
            writes: written_states(configuration, &root, path),
            backend_place: place.map(placed),
            has_unknown_workspaces: configuration.workspace.is_none()
                && configuration.mentions("terraform.workspace"),
            reads,
            outputs: Some(outputs.collect()),
            ..Self::default()
        })
    }

    /// All that a unit may read, as far as its text says.
    pub(crate) fn of_unit(unit: &Configuration, is_folder: impl Fn(&str) -> bool) -> Self {
        let files = outlines(unit);
        let mut reads = Vec::new();
        // A block of the unit's own takes the place of an included one.
        for file in files
            .iter()
            .sorted_by_key(|it| folder_of(&it.path) != unit.root)
        {
            for block in &file.nodes {
                let place = Some((file.path.clone(), file.line_of(block.span.start)));
                let target = |written| Target::Unit(folder_named(written, &unit.root, &is_folder));
                if let Some(path) = block
                    .get("config_path")
                    .filter(|_| block.name == "dependency")
                {
                    let address = format!("dependency.{}", block.label(0));
                    let mut read = Read::new(address, target(file.native(path)), place);
                    read.uses = output_uses(&files, block.label(0));
                    read.uses
                        .iter()
                        .for_each(|it| read.outputs.add(it.output.as_deref()));
                    reads.push(read);
                } else if let Some(paths) =
                    block.get("paths").filter(|_| block.name == "dependencies")
                {
                    let list = file
                        .native(paths)
                        .trim_matches(['[', ']'])
                        .split(',')
                        .map(str::trim);
                    let list = list.filter(|it| !it.is_empty());
                    reads.extend(
                        list.map(|it| Read::new(PATHS.to_owned(), target(it), place.clone())),
                    );
                }
            }
        }
        let own = unit
            .files
            .within(&unit.root)
            .filter(|(it, _)| is_source(it) || is_terragrunt_file(it));
        Self {
            path: unit.root.clone(),
            is_unit: true,
            reads,
            unrendered: Some(own.map(|(_, it)| String::from_utf8_lossy(it)).join("\n")),
            may_read_states: STATE_READERS.iter().any(|it| unit.mentions(it)),
            ..Self::default()
        }
    }

    /// Of a unit, with what Terragrunt made of it: its dependencies by address, and its module.
    pub(crate) fn rendered(
        &self,
        dependencies: &[(String, Dependency)],
        module: Option<&Configuration>,
    ) -> Result<Self> {
        let mut wiring = match module {
            Some(module) => Self {
                is_unit: true,
                ..Self::of_module(module, &self.path)?
            },
            None => Self {
                reads: Vec::new(),
                ..self.clone()
            },
        };
        for (address, settings) in dependencies.iter().filter(|(_, it)| it.is_enabled) {
            let Some(mut read) = self.reads.iter().find(|it| it.address == *address).cloned()
            else {
                continue;
            };
            if let Some(path) = &settings.path {
                read.target = Target::Unit(path.clone());
            }
            if settings.skips_outputs {
                (read.outputs, read.uses) = Default::default();
            }
            wiring.reads.push(Read {
                settings: settings.clone(),
                ..read
            });
        }
        Ok(wiring)
    }

    /// How sure it is that a block reads this root.
    pub(crate) fn fit(&self, target: &Target) -> Fit {
        match (target, &self.unrendered) {
            (Target::Unit(path), _) if self.is_unit => fit(path, &self.path),
            (Target::Unit(_), _) => Fit::No,
            // A unit's key is nearly always its path, or else written in it.
            (Target::State(state), Some(text)) => {
                let key = state.key();
                let is_named =
                    key == HOLE || key.contains(name_of(&self.path)) || text.contains(key);
                if is_named { Fit::Maybe } else { Fit::No }
            }
            (Target::State(state), None) => self
                .writes
                .iter()
                .map(|it| state.fits(it))
                .max()
                .unwrap_or(Fit::No),
        }
    }

    /// With `has_any_key`, a unit's key is not taken to be like its path.
    pub(crate) fn may_read(&self, producer: &Self, has_any_key: bool) -> bool {
        let is_open = has_any_key && producer.unrendered.is_some();
        self.may_read_states
            || self.reads.iter().any(|it| {
                producer.fit(&it.target) > Fit::No
                    || (is_open && matches!(it.target, Target::State(_)))
            })
    }
}

/// What a `config_path` may come to: a folder, any folder of one name, or any at all.
fn folder_named(written: &str, unit: &str, is_folder: impl Fn(&str) -> bool) -> String {
    let inner = |form: &regex::Regex| Some(form.captures(written)?.get(1)?.as_str());
    let literal = inner(pattern!(r#"^"([^"$%]*)"$"#));
    if let Some(path) = literal.or(inner(pattern!(
        r#"^"\$\{get_terragrunt_dir\(\)\}/([^"$%]*)"$"#
    ))) {
        return join(unit, path).unwrap_or_else(|| format!("{HOLE}/{path}"));
    }
    let above =
        inner(pattern!(r#"^find_in_parent_folders\(\s*"([^"$%]*)"\s*\)$"#)).and_then(|name| {
            ancestors(unit)
                .skip(1)
                .filter_map(|it| join(it, name))
                .find(|it| is_folder(it))
        });
    let name = inner(pattern!(r#"/(\w[\w-]*)/?"$"#));
    above.unwrap_or_else(|| format!("{HOLE}{}", name.unwrap_or_default()))
}

fn written_states(configuration: &Configuration, root: &Module, folder: &str) -> Vec<State> {
    let mut state = State {
        backend: "local".to_owned(),
        settings: BTreeMap::new(),
        workspace: configuration.workspace.clone(),
        folder: folder.to_owned(),
    };
    if let Some((_, block)) = backend(root) {
        state.backend = block.labels.first().unwrap_or(&block.name).clone();
        let text = |it: &Node| it.literal.as_deref().map_or(HOLE.to_owned(), with_holes);
        let nested = block.all("workspaces").flat_map(|it| &it.children);
        let nested = nested.map(|it| (format!("workspaces.{}", it.name), text(it)));
        let own = block
            .children
            .iter()
            .filter(|it| is_address_setting(&it.name));
        state.settings = own
            .map(|it| (it.name.clone(), text(it)))
            .chain(nested)
            .collect();
    }
    let initialised = configuration.backend_configs.iter().map(|given| {
        let mut state = state.clone();
        state.settings.extend(
            given
                .iter()
                .map(|(name, it)| (name.clone(), with_holes(it))),
        );
        state
    });
    let all = initialised.collect_vec();
    if all.is_empty() { vec![state] } else { all }
}

/// A pipeline fills in its own variables.
fn with_holes(text: &str) -> String {
    let variable = pattern!(r"\$?\{\{.*?\}\}|\$\{.*?\}|\$\(.*?\)|\$\w*|__\w+__");
    variable.replace_all(text, HOLE).into_owned()
}

fn state_reads(configuration: &Configuration) -> Result<Vec<Read>> {
    if !STATE_READERS.iter().any(|it| configuration.mentions(it)) {
        return Ok(Vec::new());
    }
    let side = Side::unprepared(configuration.clone());
    let root = TracedRoot::new(&side, &Placeholders::default())?;
    let (graph, unchanged, mut terms) = (&root.graph, BTreeSet::new(), Terms::default());
    let readers = graph
        .symbols()
        .filter(|it| it.reads_a_state())
        .cloned()
        .collect_vec();
    let (needed, mut inlined) = (graph.upstream(readers.clone()), root.inlined(&unchanged, 0));
    for symbol in graph
        .in_dependency_order()
        .iter()
        .filter(|it| needed.contains(it))
    {
        inlined.add(&mut terms, symbol);
    }
    let mut state = |it: &Symbol| {
        Some(state_read(
            &mut terms,
            it,
            inlined.body(it)?,
            &configuration.root,
        ))
    };
    let reads = readers.iter().filter_map(|symbol| {
        let own = state(symbol)?;
        Some(Read {
            outputs: graph.outputs_read(symbol),
            is_shared: graph
                .in_every_call(symbol)
                .any(|it| state(&it).as_ref() != Some(&own)),
            ..Read::new(
                graph.address(symbol),
                Target::State(own),
                graph.place(symbol),
            )
        })
    });
    Ok(reads.collect())
}

fn state_read(terms: &mut Terms, reader: &Symbol, body: Term, folder: &str) -> State {
    let mut text = |path: &str| {
        let term = path
            .split('.')
            .fold(body, |it, name| terms.attribute(it, name));
        terms.spelled(term, HOLE)
    };
    let mut state = State {
        backend: "remote".to_owned(),
        settings: BTreeMap::new(),
        workspace: None,
        folder: folder.to_owned(),
    };
    if reader.name.starts_with("data.tfe_outputs.") {
        let given = [
            ("organization", "organization"),
            ("workspaces.name", "workspace"),
        ];
        state.settings.extend(
            given
                .iter()
                .filter_map(|(name, it)| Some(((*name).to_owned(), text(it)?))),
        );
        return state;
    }
    (state.backend, state.workspace) = (text("backend").unwrap_or_default(), text("workspace"));
    let names = ADDRESS_SETTINGS.split_whitespace();
    for name in names.chain(["workspaces.name", "workspaces.prefix"]) {
        state
            .settings
            .extend(text(&format!("config.{name}")).map(|it| (name.to_owned(), it)));
    }
    state
}
