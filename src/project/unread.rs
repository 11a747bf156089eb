//! Changed files that look like the engine's input, and that no root reads.

use std::collections::BTreeSet;

use anyhow::Result;
use itertools::Itertools;

use super::Project;
use super::affected::Work;
use super::tree::differs;
use crate::hcl::modules::modules;
use crate::hcl::requirements::LOCK_FILE;
use crate::model::is_terragrunt_file;
use crate::model::is_test_file;
use crate::model::{
    Configuration, Fetched, ancestors, folder_of, is_source, is_variable_file, join, name_of,
};
use crate::model::{STACK_FILE, UNIT_FILE};
use crate::project::tree::all_files;
use crate::rewrite::placeholders::variable_files;

/// `affected` are the roots of all shards. What the settings ignore is accounted for.
pub(crate) fn unread_files(
    base: &Project,
    head: &Project,
    affected: &[Work],
) -> Result<Vec<String>> {
    let mut changed = BTreeSet::new();
    for path in &inputs(base)? | &inputs(head)? {
        let is_ignored =
            ancestors(&path).any(|it| head.last(it, |table| table.ignore) == Some(true));
        let is_a_stacks = [base, head]
            .iter()
            .any(|it| it.generated.read.contains(&path));
        if !is_ignored && !is_a_stacks && differs(&*base.tree, &*head.tree, &path)? {
            changed.insert(path);
        }
    }
    for work in affected {
        let named = &work.root().path;
        for (project, root) in [base, head]
            .into_iter()
            .zip(work.sides())
            .filter_map(|(project, it)| Some((project, it?)))
        {
            let setup = project.setup(named)?.map(|(_, it)| it);
            for loaded in setup.into_iter().chain([project.load(root, named)?]) {
                let Fetched::Ready(configuration) = loaded else {
                    // The root's own verdict says that it could not be read.
                    changed.retain(|path| folder_of(path) != root.path);
                    continue;
                };
                for mut path in read_by(&configuration) {
                    changed.remove(&path);
                    project.follow_link(&mut path);
                    changed.remove(&path);
                }
            }
        }
    }
    Ok(changed.into_iter().collect())
}

fn read_by(configuration: &Configuration) -> Vec<String> {
    // Which of these a unit does read shows when it is rendered.
    if configuration.is_unit() {
        return configuration
            .files
            .iter()
            .map(|(path, _)| path.to_owned())
            .collect();
    }
    let folders: BTreeSet<_> = modules(configuration)
        .into_iter()
        .map(|it| it.folder)
        .collect();
    let has_tests = configuration
        .files
        .iter()
        .any(|(path, _)| is_test_file(path));
    let paths = configuration
        .files
        .iter()
        .map(|(path, _)| path)
        .chain(configuration.left_out.keys().map(String::as_str));
    let sources = paths.filter(|path| {
        is_source(path)
            && (folders.contains(folder_of(path))
                || has_tests && path.split('/').contains(&"tests"))
    });
    let values = variable_files(configuration).into_iter().map(|it| it.path);
    // A module's own lock file has no effect.
    let locks = folders.iter().filter_map(|it| join(it, LOCK_FILE));
    sources
        .map(str::to_owned)
        .chain(values)
        .chain(locks)
        .collect()
}

fn inputs(project: &Project) -> Result<BTreeSet<String>> {
    let mut files = all_files(&*project.tree, &project.within)?;
    let has_terragrunt = files
        .iter()
        .any(|path| [UNIT_FILE, STACK_FILE].contains(&name_of(path)));
    files.retain(|path| {
        let is_terragrunts = has_terragrunt && is_terragrunt_file(path);
        is_source(path)
            || is_variable_file(path)
            || path.ends_with(".tfbackend")
            || name_of(path) == LOCK_FILE
            || is_terragrunts
    });
    Ok(files)
}
