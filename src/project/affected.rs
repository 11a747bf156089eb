//! Which roots a change affects.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Project;
use super::roots::is_module;
use super::tree::differs;
use crate::hcl::backend::state_address;
use crate::model::{Configuration, Fetched, folder_of, is_source};

/// A root's path at the base and now.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Work {
    Added(String),
    Changed { before: String, now: String },
    Deleted(String),
}

impl Work {
    pub(crate) fn path(&self) -> &str {
        match self {
            Self::Added(path) | Self::Changed { now: path, .. } | Self::Deleted(path) => path,
        }
    }
}

/// The affected roots, sorted, and the number of the others. Without a base, every root is new.
pub(crate) fn find(base: Option<&Project>, head: &Project) -> Result<(Vec<Work>, usize)> {
    let now = head.roots()?;
    let mut work = match base {
        Some(base) => affected(base, head, &now)?,

        None => now.iter().cloned().map(Work::Added).collect(),
    };
    let deleted: Vec<_> = work
        .iter()
        .filter_map(|it| match it {
            Work::Deleted(path) | Work::Changed { before: path, .. } => Some(path.as_str()),
            Work::Added(_) => None,
        })
        .collect();
    head.refuse_stray_settings(&deleted)?;
    work.sort_by(|one, other| one.path().cmp(other.path()));
    let others = now.len()
        - work
            .iter()
            .filter(|it| !matches!(it, Work::Deleted(_)))
            .count();
    Ok((work, others))
}

/// A root is affected if anything that it reads differs, through whatever module or link.
fn affected(base: &Project, head: &Project, now: &[String]) -> Result<Vec<Work>> {
    let before: BTreeSet<_> = base.roots()?.into_iter().collect();
    let mut gone = Vec::new();
    for path in before.iter().filter(|path| !is_module(&*head.tree, path)) {
        gone.push((path, base.load(path, path)?.ready().unwrap_or_default()));
    }
    let mut work = Vec::new();
    for path in now {
        let loaded = head.load(path, path)?;
        let changed = |before: &String| Work::Changed {
            before: before.clone(),
            now: path.clone(),
        };
        if before.contains(path) {
            // What cannot be read cannot be said to be unchanged.
            if matches!(loaded, Fetched::Unavailable(_))
                || base.load(path, path)? != loaded
                || base.setup(path)? != head.setup(path)?
                || loaded
                    .ready()
                    .map_or(Ok(None), |it| changed_but_left_out(base, head, &it))?
                    .is_some()
            {
                work.push(changed(path));
            }
        } else if let Some(index) = most_alike(&gone, &loaded.ready().unwrap_or_default()) {
            work.push(changed(gone.remove(index).0));
        } else {
            work.push(Work::Added(path.clone()));
        }
    }
    work.extend(
        gone.into_iter()
            .map(|(path, _)| Work::Deleted(path.clone())),
    );
    Ok(work)
}

/// The lines of a root's own sources that say more than a bracket does.
fn own_lines(Configuration { files, root, .. }: &Configuration) -> BTreeSet<String> {
    let sources = files
        .within(root)
        .filter(|(path, _)| folder_of(path) == root && is_source(path));
    let mut lines = BTreeSet::new();
    for text in sources.map(|(_, content)| String::from_utf8_lossy(content)) {
        lines.extend(
            text.lines()
                .map(str::trim)
                .filter(|it| it.len() > 2)
                .map(str::to_owned),
        );
    }
    lines
}

/// A root was renamed if it keeps its state and more than half of its lines, much as git judges a file.
fn most_alike(gone: &[(&String, Configuration)], new: &Configuration) -> Option<usize> {
    let (lines, (address, _)) = (own_lines(new), state_address(new));
    let candidates = gone
        .iter()
        .enumerate()
        .filter(|(_, (_, old))| state_address(old).0 == address);
    let likeness = candidates.map(|(index, (_, old))| {
        let old = own_lines(old);
        (
            index,
            100 * old.intersection(&lines).count() / old.len().max(lines.len()).max(1),
        )
    });
    let (index, percent) = likeness.max_by_key(|(_, percent)| *percent)?;
    (percent > 50).then_some(index)
}

/// A file that the root may read, that differs, and that is too large to give it.
pub(crate) fn changed_but_left_out(
    base: &Project,
    head: &Project,
    root: &Configuration,
) -> Result<Option<String>> {
    for path in root.left_out.keys() {
        if differs(&*base.tree, &*head.tree, path)? {
            return Ok(Some(path.clone()));
        }
    }
    Ok(None)
}
