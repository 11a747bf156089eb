//! Works out the `source` and `version` of module calls that compute them, since modules are fetched before the engine runs.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::comparison::Side;
use super::comparison::traced_root::TracedRoot;
use crate::hcl::graph::{Graph, Symbol};
use crate::hcl::modules::{ADDRESS_ARGUMENTS, is_computed, modules, quoted};
use crate::hcl::terms::Terms;
use crate::hcl::{Edit, Outline};
use crate::model::{ComputedCall, Configuration, folder_of, join};
use crate::rewrite::placeholders::Placeholders;

const HOLE: &str = "*";

#[derive(Default)]
pub(crate) struct Written {
    pub(crate) has_any: bool,
    /// Of each local source that is not known, the folders that it may be, with wildcards.
    pub(crate) possible_folders: Vec<String>,
}

/// Puts in each value that the repository gives, and that all calls of its module share.
pub(crate) fn write_out(configuration: &mut Configuration) -> Written {
    let mut written = Written::default();
    let has_any = modules(configuration).iter().any(|module| {
        module.blocks("module").any(|(file, call)| {
            let mut arguments = ADDRESS_ARGUMENTS.iter().filter_map(|it| call.get(it));
            arguments.any(|it| is_computed(file, it))
        })
    });
    let Some(side) = has_any.then(|| Side::unprepared(configuration.clone())) else {
        return written;
    };
    let Ok(root) = TracedRoot::new(&side, &Placeholders::default()) else {
        return written;
    };
    let (graph, unchanged, mut terms) = (&root.graph, BTreeSet::new(), Terms::default());
    let inlined = root.inlined(&unchanged, 0).add_all(&mut terms);
    let mut edits: Vec<(&Outline, Edit)> = Vec::new();
    let is_address = |it: &&Symbol| {
        let argument = it.name.split_once(':');
        argument.is_some_and(|(_, name)| ADDRESS_ARGUMENTS.contains(&name))
    };
    let place = |it: &&Symbol| (&graph.modules[it.module].folder, it.name.clone());
    for symbol in graph.symbols().filter(is_address).unique_by(place) {
        let declared = graph.declarations(symbol).last();
        let Some((file, node)) = declared.filter(|(file, it)| is_computed(file, it)) else {
            continue;
        };
        let values = graph
            .in_every_call(symbol)
            .filter_map(|it| inlined.value(&it));
        let values = values
            .map(|it| terms.spelled(it, HOLE))
            .unique()
            .collect_vec();
        let edit = match &values[..] {
            [None] if node.name == "version" => Some(file.removal(node)),
            [Some(text)] if !text.contains(HOLE) => node.value.clone().map(|it| (it, quoted(text))),
            _ => None,
        };
        if let Some(edit) = edit {
            edits.push((file, edit));
            configuration.computed_calls.push(ComputedCall {
                file: file.path.clone(),
                line: file.line_of(node.span.start),
                plain_variable: plain_variable(graph, symbol),
            });
        } else {
            let local = values.iter().flatten().filter(|it| it.starts_with('.'));
            (written.possible_folders)
                .extend(local.filter_map(|it| join(folder_of(&file.path), it)));
        }
    }
    for (path, edits) in edits.into_iter().into_group_map_by(|(it, _)| &it.path) {
        let edited = edits[0]
            .0
            .edited(edits.iter().map(|(_, it)| it.clone()).collect());
        written.has_any |= configuration.files.get(path) != Some(&edited);
        configuration.files.replace(path, edited);
    }
    written
}

/// Once the calls are written out, `const` only makes every command ask for the value of a required variable.
pub(crate) fn drop_const(configuration: &mut Configuration) {
    let modules = modules(configuration);
    let mut variables = modules.iter().take(1).flat_map(|it| it.blocks("variable"));
    if variables.any(|(_, it)| it.get("const").is_some() && it.get("default").is_none()) {
        for module in &modules {
            module.rewrite(&mut configuration.files, |file| {
                let variables = file.nodes.iter().filter(|it| it.name == "variable");
                let flags = variables.filter_map(|it| it.get("const"));
                flags.map(|it| file.removal(it)).collect()
            });
        }
    }
}

fn plain_variable(graph: &Graph, argument: &Symbol) -> Option<String> {
    let is_const = |it: &Symbol| {
        let mut flags = graph.declarations(it);
        flags.any(|(file, it)| it.get("const").is_some_and(|it| file.bare(it) == "true"))
    };
    let behind = graph.upstream_until(graph.in_every_call(argument), Symbol::is_call);
    let plain = behind.iter().find(|it| it.kind() == "var" && !is_const(it));
    plain.map(|it| graph.address(it))
}
