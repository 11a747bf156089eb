//! The order of imports that docs/architecture.md gives.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use regex::Regex;
use walkdir::WalkDir;

/// A folder imports only from the lines above its own.
const LAYERS: &[&[&str]] = &[
    &["text", "model"],
    &["hcl", "failure", "search", "wire"],
    &["intake", "rewrite"],
    &["verdict"],
    &["report"],
    &["system"],
    &["settings", "git"],
    &["release", "project"],
    &["sandbox"],
    &["worker", "runner"],
    &["flow"],
    &["github"],
    &["cli"],
];
const FIRST_WITH_IO: &str = "system";

fn layer(folder: &str) -> usize {
    let found = LAYERS.iter().position(|line| line.contains(&folder));
    found.unwrap_or_else(|| panic!("{folder}/ has no place in the layers"))
}

/// Each file's path within `src/`, and its text.
fn sources() -> impl Iterator<Item = (String, String)> {
    let top = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    WalkDir::new(&top)
        .min_depth(2)
        .into_iter()
        .filter_map(move |entry| {
            let path = entry.unwrap().into_path();
            let name = path.strip_prefix(&top).unwrap().to_str()?.to_owned();
            name.ends_with(".rs")
                .then(|| (name, std::fs::read_to_string(path).unwrap()))
        })
}

fn folder_of(path: &str) -> &str {
    path.split('/').next().unwrap()
}

fn imports(text: &str) -> BTreeSet<&str> {
    // Nested groups would hide their folders, so their `{` counts as a folder that has no place.
    let named = Regex::new(r"\bcrate::(?:\{([\w\s,]*)\}|(\w+|\{))").unwrap();
    let lists = named
        .captures_iter(text)
        .map(|found| found.extract::<1>().1[0]);
    lists
        .flat_map(|list| list.split(','))
        .map(str::trim)
        .filter(|it| !it.is_empty())
        .collect()
}

#[test]
fn a_folder_imports_only_from_the_layers_above_it() {
    let mut faults = Vec::new();
    for (path, text) in sources() {
        let own = folder_of(&path);
        let upward = |folder: &&str| *folder != own && layer(folder) >= layer(own);
        let wrong = imports(&text).into_iter().filter(upward);
        faults.extend(wrong.map(|folder| format!("{path} imports {folder}")));
        // Enough of these reach the top of the crate, and so any folder.
        let depth = path.trim_end_matches("/mod.rs").split('/').count();
        let product = text.split("\nmod tests {").next().unwrap();
        if product.contains(&"super::".repeat(depth)) {
            faults.push(format!("{path} leaves its folder through `super`"));
        }
    }
    assert_eq!(faults, [""; 0]);
}

#[test]
fn the_pure_layers_do_no_io() {
    let io = Regex::new(
        r"\b(?:std::(?:fs|process|env|io)|fs_err|tokio|reqwest|Instant|SystemTime)\b|::now\(",
    )
    .unwrap();
    let mut faults = Vec::new();
    for (path, text) in sources().filter(|(path, _)| layer(folder_of(path)) < layer(FIRST_WITH_IO))
    {
        let product = text.split("\nmod tests {").next().unwrap();
        let found = io.find(product).filter(|_| !path.contains("/tests"));
        faults.extend(found.map(|found| format!("{path}: {}", found.as_str())));
    }
    assert_eq!(faults, [""; 0]);
}

/// Each source file or folder, with those beside it that it imports.
fn imports_among_siblings() -> BTreeMap<String, BTreeSet<String>> {
    let named = Regex::new(r"\b(crate|(?:super::)*super)((?:::\w+)+)").unwrap();
    let all: BTreeMap<_, _> = sources()
        .filter(|(path, _)| !path.contains("tests"))
        .collect();
    let module = |path: &str| {
        path.trim_end_matches(".rs")
            .trim_end_matches("/mod")
            .to_owned()
    };
    let modules: BTreeSet<_> = all.keys().map(|it| module(it)).collect();
    let mut edges: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for (path, text) in &all {
        let own = module(path);
        let own: Vec<_> = own.split('/').collect();
        for found in named.captures_iter(text.split("\nmod tests {").next().unwrap()) {
            let up = found[1].matches("super").count();
            let start = if up == 0 { &[] } else { &own[..own.len() - up] };
            let target: Vec<_> = start
                .iter()
                .copied()
                .chain(found[2].split("::").skip(1))
                .collect();
            if let Some(fork) = own
                .iter()
                .zip(&target)
                .position(|(one, other)| one != other)
                && modules.contains(&target[..=fork].join("/"))
            {
                let [from, to] = [&own, &target].map(|it| it[..=fork].join("/"));
                edges.entry(from).or_default().insert(to);
            }
        }
    }
    edges
}

#[test]
fn the_files_of_a_folder_import_each_other_in_no_circle() {
    let mut left = imports_among_siblings();
    assert!(left["hcl/outline"].contains("hcl/node"));
    // Only a circle, and what leads to one, outlasts dropping those that import nothing.
    while let Some(leaf) = left
        .iter()
        .find(|(_, to)| to.iter().all(|it| !left.contains_key(it)))
        .map(|(it, _)| it.clone())
    {
        left.remove(&leaf);
    }
    assert_eq!(left, BTreeMap::new());
}
