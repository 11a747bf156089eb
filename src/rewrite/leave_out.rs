//! Takes whole blocks out of a configuration. Every line stays where it was.

use std::collections::BTreeSet;

use itertools::Itertools;

use crate::hcl::graph::{Graph, Symbols, symbol_name};
use crate::hcl::{Edit, Node, Outline};
use crate::model::Configuration;

/// A module that nothing calls any more keeps its files, since something else may read them.
pub(crate) fn keep_only(configuration: &mut Configuration, graph: &Graph, kept: &Symbols) {
    let by_folder = kept
        .iter()
        .into_group_map_by(|it| &graph.modules[it.module].folder);
    let is_called = |index: usize| graph.caller(index).is_none_or(|it| kept.contains(it));
    let called = graph
        .modules
        .iter()
        .enumerate()
        .filter(|(it, _)| is_called(*it));
    for (_, module) in called.unique_by(|(_, it)| &it.folder) {
        let names = by_folder.get(&module.folder).into_iter().flatten();
        let names = names.map(|it| it.name.as_str()).collect();
        module.rewrite(&mut configuration.files, |file| removals(file, &names));
    }
}

fn removals(file: &Outline, kept: &BTreeSet<&str>) -> Vec<Edit> {
    let mut gone: Vec<&Node> = Vec::new();
    for block in &file.nodes {
        if block.name == "locals" {
            let values = block.children.iter();
            gone.extend(values.filter(|it| !kept.contains(format!("local.{}", it.name).as_str())));
        } else if symbol_name(file, block).is_some_and(|it| !kept.contains(it.as_str())) {
            gone.push(block);
        }
    }
    gone.into_iter().map(|it| file.removal(it)).collect()
}
