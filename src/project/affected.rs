//! Which roots a change affects.

use std::collections::BTreeSet;

use anyhow::Result;
use itertools::Itertools;

use super::Project;
use super::tree::is_module;
use super::tree::{Resolved, differs};
use crate::hcl::backend::state_address;
use crate::model::is_terragrunt_file;
use crate::model::{Configuration, Fetched, ancestors, folder_of, is_source, join};
use crate::project::roots::is_root;
use crate::project::{Environment, Root};

/// A root at the base and now.
#[derive(Debug)]
pub(crate) enum Work {
    Added(Root),
    Changed {
        before: Root,
        now: Root,
    },
    Deleted(Root),
    /// An environment whose files both commits have, and which fit the root on only one.
    Refitted(Root),
}

impl Work {
    /// As it last was.
    pub(crate) fn root(&self) -> &Root {
        match self {
            Self::Added(root)
            | Self::Changed { now: root, .. }
            | Self::Deleted(root)
            | Self::Refitted(root) => root,
        }
    }

    pub(crate) fn sides(&self) -> [Option<&Root>; 2] {
        match self {
            Self::Added(now) => [None, Some(now)],
            Self::Changed { before, now } => [Some(before), Some(now)],
            Self::Deleted(before) => [Some(before), None],
            Self::Refitted(root) => [Some(root); 2],
        }
    }
}

/// The roots that the change edits, sorted, and the others. Without a base, every root is new.
pub(crate) fn find(base: Option<&Project>, head: &Project) -> Result<(Vec<Work>, Vec<Work>)> {
    let now = head.roots()?;
    let (mut work, mut others) = (Vec::new(), Vec::new());
    let paired = match base {
        Some(base) => paired(base, head, &now)?,
        None => now.iter().map(|it| [None, Some(it.clone())]).collect(),
    };
    head.refuse_stray_settings(
        &paired
            .iter()
            .filter_map(|[before, _]| before.as_deref())
            .collect_vec(),
    )?;
    let mut candidates = Vec::new();
    for [before, now] in &paired {
        let named = now.as_ref().or(before.as_ref()).map_or("", String::as_str);
        let before = base
            .zip(before.as_ref())
            .map(|(base, path)| base.environments(path, named))
            .transpose()?;
        let now = now
            .as_ref()
            .map(|path| head.environments(path, named))
            .transpose()?;
        let paired = paired_environments(before.unwrap_or_default(), now.unwrap_or_default());
        candidates.extend(paired.into_iter().map(|work| match (work, base) {
            (Work::Added(root), Some(base)) if still_stands(&root, base) => Work::Refitted(root),
            (Work::Deleted(root), _) if still_stands(&root, head) => Work::Refitted(root),
            (work, _) => work,
        }));
    }
    for now in head.tested_libraries(&now)? {
        let existed = base.is_some_and(|it| is_module(&*it.tree, &now.path));
        candidates.push(if existed {
            Work::Changed {
                before: now.clone(),
                now,
            }
        } else {
            Work::Added(now)
        });
    }
    // What a stack generates on only one commit would look added or deleted.
    let is_lost = |it: &str| {
        base.into_iter()
            .chain([head])
            .any(|project| project.generated.lost.contains_key(it))
    };
    candidates.retain(|it| {
        !(is_generated(base, head, &it.root().path) && ancestors(&it.root().path).any(is_lost))
    });
    for candidate in candidates {
        match (candidate.sides(), base) {
            ([Some(before), Some(now)], Some(base))
                if !differs_at_all((base, before), (head, now))? =>
            {
                others.extend((!now.is_library).then_some(candidate));
            }
            _ => work.push(candidate),
        }
    }
    work.sort_by(|one, other| one.root().cmp(other.root()));
    Ok((work, others))
}

fn is_generated(base: Option<&Project>, head: &Project, path: &str) -> bool {
    base.into_iter()
        .chain([head])
        .any(|it| it.generated.units.contains(path))
}

/// A guess that one commit bears out and the other does not is no environment added or removed.
fn still_stands(root: &Root, other: &Project) -> bool {
    let is_there = |file: &String| {
        join(&root.path, file)
            .is_some_and(|it| matches!(other.tree.resolve(&it), Resolved::File(..)))
    };
    root.environment.is_guessed
        && is_root(&*other.tree, &root.path)
        && root.environment.var_files.iter().all(is_there)
}

/// A root is affected if anything that it reads differs, through whatever module or link.
fn differs_at_all(
    (base, before): (&Project, &Root),
    (head, now): (&Project, &Root),
) -> Result<bool> {
    // What cannot be read cannot be said to be unchanged.
    let Fetched::Ready(loaded) = head.load(now, &now.path)? else {
        return Ok(true);
    };
    Ok(
        base.load(before, &now.path)?.ready().as_ref() != Some(&loaded)
            || base.setup(&now.path)? != head.setup(&now.path)?
            || changed_but_left_out(base, head, &loaded)?.is_some(),
    )
}

/// An environment is the same one if its name is, or if it is the only one left on each side.
fn paired_environments(mut before: Vec<Root>, mut now: Vec<Root>) -> Vec<Work> {
    let mut work = Vec::new();
    for name in [Environment::name, Environment::short_name] {
        now.retain(|now| {
            let same = before
                .iter()
                .position(|it| name(&it.environment) == name(&now.environment));
            work.extend(same.map(|index| Work::Changed {
                before: before.remove(index),
                now: now.clone(),
            }));
            same.is_none()
        });
    }
    // A root that gains its first environments, or loses its last, still has its resources.
    let is_plain = |roots: &[Root]| matches!(roots, [only] if only.environment.name().is_none());
    if (before.len() == 1 && now.len() == 1)
        || is_plain(&before) && !now.is_empty()
        || is_plain(&now) && !before.is_empty()
    {
        work.extend(
            before
                .into_iter()
                .cartesian_product(now)
                .map(|(before, now)| Work::Changed { before, now }),
        );
    } else {
        work.extend(
            now.into_iter()
                .map(Work::Added)
                .chain(before.into_iter().map(Work::Deleted)),
        );
    }
    work
}

/// Each root's path at the base and now.
fn paired(base: &Project, head: &Project, now: &[String]) -> Result<Vec<[Option<String>; 2]>> {
    let before: BTreeSet<_> = base.roots()?.into_iter().collect();
    let load = |project: &Project, path: &str| {
        anyhow::Ok(
            project
                .load(&Root::at(path), path)?
                .ready()
                .unwrap_or_default(),
        )
    };
    let mut gone = Vec::new();
    for path in before.iter().filter(|path| !is_root(&*head.tree, path)) {
        gone.push((path, load(base, path)?));
    }
    let mut pairs = Vec::new();
    for path in now {
        let old = if before.contains(path) {
            Some(path)
        } else {
            most_alike(&gone, &load(head, path)?).map(|index| gone.remove(index).0)
        };
        pairs.push([old.cloned(), Some(path.clone())]);
    }
    pairs.extend(gone.into_iter().map(|(path, _)| [Some(path.clone()), None]));
    Ok(pairs)
}

/// The lines of a root's own sources that say more than a bracket does.
fn own_lines(Configuration { files, root, .. }: &Configuration) -> BTreeSet<String> {
    let sources = files.within(root).filter(|(path, _)| {
        folder_of(path) == root && (is_source(path) || is_terragrunt_file(path))
    });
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
