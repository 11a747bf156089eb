//! Changed files that look like the engine's input, and that no root reads.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Project;
use super::affected::Work;
use super::roots::is_cache;
use super::tree::{Entry, differs};
use crate::hcl::modules::modules;
use crate::hcl::requirements::LOCK_FILE;
use crate::model::{
    Configuration, Fetched, ancestors, folder_of, is_source, is_variable_file, join, name_of,
};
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
        if !is_ignored && differs(&*base.tree, &*head.tree, &path)? {
            changed.insert(path);
        }
    }
    for work in affected {
        let before = match work {
            Work::Changed { before, .. } => before,
            Work::Added(path) | Work::Deleted(path) => path,
        };
        for (project, root) in [(base, before.as_str()), (head, work.path())] {
            let setup = project.setup(work.path())?.map(|(_, it)| it);
            for loaded in setup.into_iter().chain([project.load(root, work.path())?]) {
                let Fetched::Ready(configuration) = loaded else {
                    // The root's own verdict says that it could not be read.
                    changed.retain(|path| folder_of(path) != root);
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
    let folders: BTreeSet<_> = modules(configuration)
        .into_iter()
        .map(|it| it.folder)
        .collect();
    let paths = configuration
        .files
        .iter()
        .map(|(path, _)| path)
        .chain(configuration.left_out.keys().map(String::as_str));
    let sources = paths.filter(|path| is_source(path) && folders.contains(folder_of(path)));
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
    let (mut files, mut waiting) = (BTreeSet::new(), vec![project.within.clone()]);
    while let Some(folder) = waiting.pop() {
        let names = project.tree.names(&folder)?;
        for path in names
            .iter()
            .filter(|it| !is_cache(it))
            .filter_map(|it| join(&folder, it))
        {
            match project.tree.entry(&path) {
                Some(Entry::Folder) => waiting.push(path),
                _ => drop(files.insert(path)),
            }
        }
    }
    let has_terragrunt = files.iter().any(|path| name_of(path) == "terragrunt.hcl");
    files.retain(|path| {
        let is_terragrunts = has_terragrunt
            && path.ends_with(".hcl")
            && !name_of(path).trim_end_matches(".hcl").contains('.');
        is_source(path)
            || is_variable_file(path)
            || path.ends_with(".tfbackend")
            || name_of(path) == LOCK_FILE
            || is_terragrunts
    });
    Ok(files)
}
