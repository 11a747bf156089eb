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

/// The later entries on its resources, each with whether it is listed as a fix.
fn on_its_resources<'a>(clues: &Clues, files: &'a [(String, String)]) -> Vec<(Entry<'a>, bool)> {
    let mut found = Vec::new();
    for (file, text) in files {
        let (mut later, mut in_fixes) = (None, false);
        for (index, line) in text.lines().enumerate() {
            if let Some(heading) = pattern!(r"^#{1,3} +\[?v?(\d+\.\d+\.\d+)").captures(line) {
                let release = heading[1].parse::<Version>().ok();
                later = release.filter(|it| clues.release.as_ref().is_none_or(|own| own < it));
            }
            if !line.trim_start().starts_with(['*', '-']) {
                if !line.trim().is_empty() && !line.starts_with(' ') {
                    in_fixes = line.to_lowercase().contains("fix");
                }
                continue;
            }
            let is_worth_reading = clues
                .resources
                .iter()
                .any(|it| line.contains(&it.type_name));
            let Some(release) = later.as_ref().filter(|_| is_worth_reading) else {
                continue;
            };
            let text = pattern!(r"^\s*[*-]\s*|\(?\[(?:#|GH-)\d+\](?:\([^)]*\))?[,)]?")
                .replace_all(line, "");
            if clues.names_a_resource(&text) {
                let entry = Entry {
                    release: release.clone(),
                    likeness: clues.likeness(&text).unwrap_or(0),
                    file,
                    line: index + 1,
                    text: text.trim().to_owned(),
                    references: references(line),
                };
                found.push((entry, in_fixes));
            }
        }
    }
    found
}

/// The likest first, and of those the soonest. `files` are paths with their texts.
pub(crate) fn later_entries<'a>(clues: &Clues, files: &'a [(String, String)]) -> Vec<Entry<'a>> {
    // With no release to start from, the entry that added an argument is older than any report on it.
    let is_news = |it: &Entry| {
        clues.release.is_some()
            || !pattern!(r"(?i)\b(?:add(?:ed|s)?|support for)\b").is_match(&it.text)
    };
    let alike = on_its_resources(clues, files)
        .into_iter()
        .filter(|(it, is_a_fix)| it.likeness > 0 && (*is_a_fix || is_news(it)))
        .filter(|(it, _)| clues.is_near_enough(it.likeness, &it.release));
    // A resource has many crashes and options in its life. Only the next is likely to be this one.
    let ranked = alike
        .map(|(it, _)| it)
        .sorted_by_key(|it| (Reverse(it.likeness), it.release.clone()));
    ranked
        .unique_by(|it| it.text.clone())
        .enumerate()
        .filter(|(rank, it)| *rank == 0 || it.likeness > SURE + 1)
        .map(|(_, it)| it)
        .collect()
}

/// A fix is often worded by its cause, which the reporter did not know. It counts only if it is the one fix to the
/// resource in its release, and that is no later than the next minor version.
pub(crate) fn next_fix<'a>(clues: &Clues, files: &'a [(String, String)]) -> Option<Entry<'a>> {
    let last = clues.next_minor()?;
    let entries = on_its_resources(clues, files).into_iter();
    let fixes = entries.filter_map(|(it, is_a_fix)| (is_a_fix && it.release <= last).then_some(it));
    let soonest = fixes.min_set_by_key(|it| it.release.clone());
    soonest.into_iter().exactly_one().ok()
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
