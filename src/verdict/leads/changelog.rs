//! Later releases' notes on what a report is about.

use std::cmp::Reverse;

use itertools::Itertools;

use super::{Clues, SURE};
use crate::model::Version;
use crate::text::pattern;

#[derive(Debug, PartialEq)]
pub(crate) struct Entry<'a> {
    pub(crate) release: Version,
    pub(crate) likeness: usize,
    pub(crate) file: &'a str,
    pub(crate) line: usize,
    /// Without its links.
    pub(crate) text: String,
    /// The numbers of the pull requests that it names.
    pub(crate) references: Vec<String>,
}

pub(crate) fn is_a_changelog(path: &str) -> bool {
    pattern!(r"(?i)^changelog[\w.-]*\.md$").is_match(path)
}

pub(crate) fn references(text: &str) -> Vec<String> {
    pattern!(r"(?:#|GH-)(\d+)")
        .captures_iter(text)
        .map(|it| it[1].to_owned())
        .collect()
}

/// The likest first, and of those the soonest. `files` are paths with their texts.
pub(crate) fn later_entries<'a>(clues: &Clues, files: &'a [(String, String)]) -> Vec<Entry<'a>> {
    let mut found = Vec::new();
    for (file, text) in files {
        let mut later = None;
        for (index, line) in text.lines().enumerate() {
            if let Some(heading) = pattern!(r"^#{1,3} +\[?v?(\d+\.\d+\.\d+)").captures(line) {
                let release = heading[1].parse::<Version>().ok();
                later = release.filter(|it| clues.release.as_ref().is_none_or(|own| own < it));
            }
            let Some(release) = later
                .as_ref()
                .filter(|_| line.trim_start().starts_with(['*', '-']))
            else {
                continue;
            };
            let text = pattern!(r"^\s*[*-]\s*|\(?\[(?:#|GH-)\d+\](?:\([^)]*\))?[,)]?")
                .replace_all(line, "");
            if let Some(likeness) = clues
                .names_a_resource(&text)
                .then(|| clues.likeness(&text))
                .flatten()
            {
                let (release, text) = (release.clone(), text.trim().to_owned());
                found.push(Entry {
                    release,
                    likeness,
                    file,
                    line: index + 1,
                    text,
                    references: references(line),
                });
            }
        }
    }
    // A resource has many crashes and options in its life. Only the next is likely to be this one.
    let ranked = found
        .into_iter()
        .sorted_by_key(|it| (Reverse(it.likeness), it.release.clone()));
    ranked
        .unique_by(|it| it.text.clone())
        .enumerate()
        .filter(|(rank, it)| *rank == 0 || it.likeness > SURE + 1)
        .map(|(_, it)| it)
        .collect()
}

/// The guide to the major version that the reporter moved to, if they did.
pub(crate) fn upgrade_guide<'a>(clues: &Clues, paths: &'a [String]) -> Option<&'a String> {
    let major = clues.release.as_ref()?.major;
    clues.earlier.as_ref().filter(|it| it.major < major)?;
    paths.iter().find(|path| {
        let name = path.rsplit_once("/guides/").map_or("", |(_, it)| it);
        name.contains("upgrade")
            && pattern!(r"\d+")
                .find(name)
                .is_some_and(|it| it.as_str() == major.to_string())
    })
}
