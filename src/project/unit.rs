//! Finds the files that rendering a Terragrunt unit may read. Too many do no harm: a unit that
//! renders alike on both sides of a change is not affected.

use std::collections::BTreeSet;

use anyhow::Result;
use globset::Glob;
use itertools::Itertools;

use crate::hcl::Outline;
use crate::hcl::scanner::{Piece, scan};
use crate::model::{
    UNIT_FILE, VALUES_FILE, VARIED_VALUES_FILE, ancestors, folder_of, is_source,
    is_terragrunt_file, join, name_of,
};
use crate::project::tree::{Resolved, Tree};
use crate::project::tree::{is_cache, is_module};
use crate::text::pattern;

const LARGEST_FILE: u64 = 4 << 20;

/// A `terragrunt.hcl` with no module to run is only there to be included.
pub(super) fn is_unit(tree: &dyn Tree, folder: &str) -> bool {
    let Some(file) = join(folder, UNIT_FILE).and_then(|it| outline(tree, &it)) else {
        return false;
    };
    let has_module = file
        .nodes
        .iter()
        .any(|it| it.name == "include" || (it.name == "terraform" && it.get("source").is_some()));
    has_module || is_module(tree, folder)
}

fn outline(tree: &dyn Tree, path: &str) -> Option<Outline> {
    let Resolved::File(real, ..=LARGEST_FILE) = tree.resolve(path) else {
        return None;
    };
    Some(Outline::new(path, &tree.read(&real).ok()?))
}

#[derive(Default)]
pub(super) struct Needs {
    pub(super) files: BTreeSet<String>,
    /// The folders that may be its source.
    pub(super) modules: BTreeSet<String>,
}

/// Whether a file reads the values that only a stack can give it. It is then a template.
pub(super) fn lacks_values(tree: &dyn Tree, path: &str) -> bool {
    let has_values = join(folder_of(path), VALUES_FILE).is_some_and(|it| tree.entry(&it).is_some());
    let reads_values = |file: Outline| {
        file.references()
            .iter()
            .any(|it| it.target.starts_with("values."))
    };
    !has_values && outline(tree, path).is_some_and(reads_values)
}

/// `name` is that of a unit's file, or of a stack's.
pub(super) fn needs(tree: &dyn Tree, unit: &str, name: &str) -> Result<Needs> {
    let own = [name, VALUES_FILE, VARIED_VALUES_FILE]
        .into_iter()
        .filter_map(|it| join(unit, it));
    let (mut needs, mut waiting) = (
        Needs::default(),
        own.filter(|it| tree.entry(it).is_some()).collect_vec(),
    );
    while let Some(path) = waiting.pop() {
        let names_others =
            is_terragrunt_file(&path) || pattern!(r"\.(?:sh|py|rb|js)$").is_match(&path);
        if !needs.files.insert(path.clone()) || !names_others {
            continue;
        }
        let Some(file) = outline(tree, &path) else {
            continue;
        };
        let starts = ancestors(unit)
            .chain(ancestors(folder_of(&path)))
            .unique()
            .collect_vec();
        for (written, is_source_argument) in patterns(&file) {
            let is_relative = is_source_argument && written.starts_with('.');
            let starts = if is_relative {
                &[unit, folder_of(&path)][..]
            } else {
                &starts
            };
            for found in starts
                .iter()
                .filter_map(|it| join(it, &written))
                .unique()
                .flat_map(|it| expand(tree, &it))
            {
                match tree.resolve(&found) {
                    Resolved::File(..) if !is_source_argument => waiting.push(found),
                    Resolved::Folder(real) if is_source_argument && is_module(tree, &real) => {
                        needs.modules.extend([real]);
                    }
                    _ => {}
                }
            }
        }
    }
    Ok(needs)
}

/// Each string as a path with `*` for what is computed, and whether it may name the unit's source.
fn patterns(file: &Outline) -> BTreeSet<(String, bool)> {
    let mut text = file.text.clone().into_bytes();
    scan(&file.text, |at, piece, _| {
        if piece == Piece::Comment {
            text[at].fill(b' ')
        }
    });
    // Another unit's files are no part of this one.
    file.nodes
        .iter()
        .filter(|it| matches!(it.name.as_str(), "dependency" | "dependencies"))
        .flat_map(|it| it.all("config_path").chain(it.all("paths")))
        .for_each(|it| text[it.span.clone()].fill(b' '));
    let mut text = String::from_utf8_lossy(&text).into_owned();
    let mut strings = Vec::from_iter(
        pattern!(r"find_in_parent_folders\(\s*\)")
            .is_match(&text)
            .then(|| UNIT_FILE.to_owned()),
    );
    // From the innermost interpolations outwards, so that the strings within them count too.
    loop {
        let quoted = pattern!(r#""([^"\n]*)"|'([^'\n]*)'"#)
            .captures_iter(&text)
            .map(|it| it.extract::<1>().1[0].to_owned());
        let holes = pattern!(r"\$\{[^{}\n]*\}");
        let inner = holes
            .find_iter(&text)
            .flat_map(|it| it.as_str().split('"').skip(1).step_by(2))
            .map(str::to_owned);
        strings.extend(quoted.chain(inner));
        if !holes.is_match(&text) {
            break;
        }
        text = holes.replace_all(&text, "*").into_owned();
    }
    let paths = strings
        .iter()
        .filter(|it| it.len() < 400 && !it.contains(['$', '{', '}', ':', '\\']))
        .flat_map(|it| {
            let path = it.replace("%s", "*");
            let path = pattern!(r"^(?:\*?/+)+").replace(&path, "");
            let is_vague = path.trim_matches(['*', '/', '.']).is_empty();
            let as_file = (!is_vague && name_of(&path).contains(['.', '-']) || !path.contains('*'))
                .then(|| (path.to_string(), false));
            as_file.into_iter().chain(
                (it.contains('/') && (!is_vague || !it.contains('*')))
                    .then(|| (path.to_string(), true)),
            )
        });
    paths.filter(|(it, _)| !it.is_empty()).collect()
}

fn expand(tree: &dyn Tree, path: &str) -> Vec<String> {
    path.split('/').fold(vec![String::new()], |folders, part| {
        let glob = Glob::new(&pattern!(r"\*+").replace_all(part, "*"))
            .ok()
            .filter(|_| part.contains('*'))
            .map(|it| it.compile_matcher());
        let within = |folder: &String| match &glob {
            Some(glob) if folder.is_empty() || tree.is_folder(folder) => {
                let names = tree.names(folder).unwrap_or_default().into_iter();
                names
                    .filter(|it| {
                        glob.is_match(it)
                            && !is_cache(it)
                            && !it.starts_with('.')
                            && (!is_source(it) || part != "*")
                    })
                    .filter_map(|it| join(folder, &it))
                    .collect()
            }
            Some(_) => Vec::new(),
            None => Vec::from_iter(join(folder, part)),
        };
        folders.iter().flat_map(within).collect()
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Files;

    #[test]
    fn includes_data_and_sources_are_followed_and_other_units_are_not() {
        let files = Files::of(&[
            (
                "live/prod/db/terragrunt.hcl",
                "include { path = \"${dirname(find_in_parent_folders(\"root.hcl\"))}/_common/db.hcl\" }\ndependency \"a\" { config_path = \"../vpc\" }\n# \"unused.yaml\"\n",
            ),
            (
                "live/root.hcl",
                "locals { a = yamldecode(file(\"${get_terragrunt_dir()}/../${local.env}.yaml\")) }\n",
            ),
            (
                "live/_common/db.hcl",
                "terraform { source = \"${get_repo_root()}/modules//db\" }\n",
            ),
            ("live/prod/eu.yaml", ""),
            ("live/dev/eu.yaml", ""),
            ("live/other.hcl", ""),
            ("live/prod/vpc/main.tf", ""),
            ("modules/db/main.tf", ""),
            ("modules/vpc/main.tf", ""),
        ]);
        let found = needs(&files, "live/prod/db", UNIT_FILE).unwrap();
        assert_eq!(
            found.files.iter().join(" "),
            "live/_common/db.hcl live/prod/db/terragrunt.hcl live/prod/eu.yaml live/root.hcl"
        );
        assert_eq!(found.modules.iter().join(" "), "modules/db");
        assert!(is_unit(&files, "live/prod/db") && !is_unit(&files, "live"));
    }
}
