//! Which folders are root modules.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::tree::{Resolved, Tree};
use super::tree::{is_cache, is_module};
use crate::hcl::modules::Module;
use crate::hcl::requirements::LOCK_FILE;
use crate::model::UNIT_FILE;
use crate::model::ancestors;
use crate::model::folder_of;
use crate::model::is_test_file;
use crate::model::{
    Files, Limits, is_automatic_variable_file, is_source, is_variable_file, join, name_of,
};
use crate::project::stacks::Generated;
use crate::project::unit;

/// The folders in or under `within` that hold a configuration which no other one calls.
pub(crate) fn find_roots(
    tree: &dyn Tree,
    within: &str,
    limits: &Limits,
    generated: &Generated,
) -> Result<BTreeSet<String>> {
    let (mut folders, mut units) = survey(tree, within, limits)?;
    units.extend(
        generated
            .units
            .iter()
            .filter(|it| unit::is_unit(tree, it))
            .cloned(),
    );
    // What Terragrunt runs is not whole without what it generates.
    let mut sources = units.clone();
    let mut copied = BTreeSet::new();
    for folder in &units {
        let needs = unit::needs(tree, folder, UNIT_FILE)?;
        sources.extend(needs.modules);
        copied.extend(needs.files);
    }
    // Nor is a folder whose files a unit's `generate` blocks copy in.
    sources.extend(
        folders
            .iter()
            .filter(|(_, it)| it.sources.iter().any(|it| copied.contains(it)))
            .map(|(path, _)| path.clone()),
    );
    let sourced: Vec<_> = folders
        .extract_if(.., |path, _| sources.contains(path))
        .flat_map(|(_, it)| it.calls)
        .collect();
    let called: BTreeSet<_> = folders
        .values()
        .flat_map(|it| &it.calls)
        .chain(&sourced)
        .collect();
    let deployed = folders.iter().filter(|(path, _)| !is_example(path));
    let deployed: BTreeSet<_> = deployed
        .flat_map(|(_, it)| &it.calls)
        .chain(&sourced)
        .collect();
    let linked: BTreeSet<_> = folders.values().flat_map(|it| &it.links_to).collect();
    let (roots, libraries): (Vec<_>, Vec<_>) = (folders.iter())
        .filter(|(path, folder)| {
            folder.has_backend
                || !called.contains(path)
                || ((folder.has_values || folder.has_provider) && !deployed.contains(path))
        })
        .filter(|(_, folder)| {
            folder.has_inputs || !folder.sources.iter().all(|it| linked.contains(it))
        })
        .partition(|(path, folder)| {
            let mut parts = path.strip_prefix(within).unwrap_or(path).split('/');
            folder.has_backend || folder.has_provider || !parts.any(|part| part == "modules")
        });
    let chosen = if roots.is_empty() && units.is_empty() {
        libraries
    } else {
        roots
    };
    let standalone = chosen
        .into_iter()
        .filter(|(_, folder)| !folder.needs_caller);
    let is_fixture = |path: &str| {
        ancestors(path)
            .any(|it| name_of(it) == "tests" && !test_files(tree, folder_of(it)).is_empty())
    };
    let is_template = |path: &String| {
        !generated.units.contains(path)
            && (generated.templates.contains(path)
                || join(path, UNIT_FILE).is_some_and(|it| unit::lacks_values(tree, &it)))
    };
    Ok(standalone
        .map(|(path, _)| path.clone())
        .filter(|it| !is_fixture(it))
        .chain(units)
        .filter(|it| !is_template(it))
        .collect())
}

pub(super) fn is_root(tree: &dyn Tree, folder: &str) -> bool {
    is_module(tree, folder) || unit::is_unit(tree, folder)
}

/// Where the engines look for a module's tests.
pub(super) fn test_files(tree: &dyn Tree, module: &str) -> Vec<String> {
    let folders = [join(module, ""), join(module, "tests")]
        .into_iter()
        .flatten()
        .filter(|it| it.is_empty() || tree.is_folder(it));
    let paths = folders.flat_map(|folder| {
        tree.names(&folder)
            .unwrap_or_default()
            .into_iter()
            .filter_map(move |it| join(&folder, &it))
    });
    paths.filter(|it| is_test_file(it)).collect()
}

#[derive(Default)]
struct Folder {
    sources: Vec<String>,
    calls: Vec<String>,
    /// The files of other folders that its sources are links to.
    links_to: Vec<String>,
    has_backend: bool,
    has_provider: bool,
    /// A lock file or variable files.
    has_inputs: bool,
    /// Variable files that the engine reads unasked.
    has_values: bool,
    /// It takes aliased providers that it does not configure.
    needs_caller: bool,
}

fn survey(
    tree: &dyn Tree,
    within: &str,
    limits: &Limits,
) -> Result<(BTreeMap<String, Folder>, BTreeSet<String>)> {
    let (mut folders, mut units) = (BTreeMap::new(), BTreeSet::new());
    let mut waiting = vec![within.to_owned()];
    while let Some(folder) = waiting.pop() {
        let names = tree.names(&folder)?;
        let paths: Vec<_> = names
            .iter()
            .filter_map(|name| join(&folder, name))
            .collect();
        let ours = |path: &&String| {
            let name = name_of(path);
            !is_cache(name) && tree.is_folder(path) && tree.entry(&format!("{path}/.git")).is_none()
        };
        waiting.extend(paths.iter().filter(ours).cloned());
        if names.iter().any(|it| it == UNIT_FILE) && unit::is_unit(tree, &folder) {
            units.insert(folder.clone());
        }
        if paths.iter().any(|path| is_source(path)) {
            let facts = Folder::read(tree, &folder, &paths, limits)?;
            folders.insert(folder, facts);
        }
    }
    Ok((folders, units))
}

impl Folder {
    /// Stops reading at the limit, which loading the root then reports.
    fn read(tree: &dyn Tree, folder: &str, paths: &[String], limits: &Limits) -> Result<Self> {
        let (mut facts, mut files, mut total) = (Self::default(), Files::default(), 0);
        for path in paths.iter().filter(|path| is_source(path)) {
            facts.sources.push(path.clone());
            if let Resolved::File(real, bytes) = tree.resolve(path) {
                total += bytes;
                if total <= limits.config_bytes && facts.sources.len() <= limits.config_files {
                    files.insert(path, tree.read(&real)?)?;
                }
                facts
                    .links_to
                    .extend(Some(real).filter(|real| real != path));
            }
        }
        let module = Module::read(&files, folder);
        for (_, child) in module.local_calls() {
            if let Resolved::Folder(real) = tree.resolve(&child) {
                facts.calls.extend(Some(real).filter(|real| real != folder));
            }
        }
        facts.has_backend = module
            .settings("backend")
            .chain(module.settings("cloud"))
            .count()
            > 0;
        facts.has_provider = module.blocks("provider").count() > 0;
        facts.has_values = paths.iter().any(|it| is_automatic_variable_file(it));
        facts.has_inputs = paths
            .iter()
            .any(|it| is_variable_file(it) || name_of(it) == LOCK_FILE);
        let mut required = (module.settings("required_providers")).flat_map(|it| &it.children);
        facts.needs_caller =
            !facts.has_provider && required.any(|it| it.get("configuration_aliases").is_some());
        Ok(facts)
    }
}

fn is_example(path: &str) -> bool {
    path.split('/')
        .any(|part| matches!(part, "example" | "examples" | "test" | "tests"))
}
