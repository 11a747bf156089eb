//! A module's archive, read into memory.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;

use crate::model::{Files, contained_path};
use crate::release::archive;
use crate::release::archive::{Bounds, Member, Unsafe};

/// How many links may lead through each other.
const LINK_DEPTH: usize = 4;

pub(super) fn read(path: &Path, bounds: Bounds) -> Result<Files> {
    let (mut files, mut links) = (BTreeMap::new(), Vec::new());
    archive::walk(path, bounds, &mut |name, member| {
        match member {
            Member::File(reader) => {
                let mut content = Vec::new();
                reader.read_to_end(&mut content)?;
                files.insert(name.to_owned(), content);
            }
            Member::Link(target) if target.starts_with('/') => {}
            Member::Link(target) => links.extend(
                contained_path(&format!("{name}/../{target}"))
                    .map(|target| (name.to_owned(), target)),
            ),
        }
        Ok(())
    })?;
    copy_links(&mut files, &links, bounds)?;
    let mut package = Files::default();
    for (name, content) in files {
        package.insert(&name, content)?;
    }
    Ok(package)
}

/// A link within the package becomes a copy of its target. One that leaves it has been dropped.
fn copy_links(
    files: &mut BTreeMap<String, Vec<u8>>,
    links: &[(String, String)],
    bounds: Bounds,
) -> Result<(), Unsafe> {
    let mut bytes: u64 = files.values().map(|content| content.len() as u64).sum();
    for (link, target) in std::iter::repeat_n(links, LINK_DEPTH).flatten() {
        if Path::new(link).starts_with(target) {
            continue;
        }
        let below = files
            .range(target.clone()..)
            .filter_map(|(name, _)| name.strip_prefix(target.as_str()));
        let rests: Vec<String> = below
            .filter(|rest| rest.is_empty() || rest.starts_with('/'))
            .map(str::to_owned)
            .collect();
        for rest in rests {
            let copy = format!("{link}{rest}");
            if let (false, Some(content)) = (
                files.contains_key(&copy),
                files.get(&format!("{target}{rest}")),
            ) {
                bytes += content.len() as u64;
                bounds.check(files.len() + 1, bytes)?;
                files.insert(copy, content.clone());
            }
        }
    }
    Ok(())
}

/// The folder that a subdirectory names. `*` stands for the only folder at its level.
pub(super) fn folder(files: &Files, subdirectory: &str) -> Option<String> {
    let mut prefix = String::new();
    for part in contained_path(subdirectory)?
        .split('/')
        .filter(|part| !part.is_empty())
    {
        let folders = files
            .iter()
            .filter_map(|(path, _)| Some(path.strip_prefix(&prefix)?.split_once('/')?.0));
        let mut matching: BTreeSet<_> = folders
            .filter(|name| part == "*" || part == *name)
            .collect();
        let only = matching.pop_first().filter(|_| matching.is_empty())?;
        prefix = format!("{prefix}{only}/");
    }
    Some(prefix.trim_end_matches('/').to_owned())
}
