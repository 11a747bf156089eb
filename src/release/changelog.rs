//! A provider's release notes, read by release.

use std::collections::BTreeMap;

use crate::model::Version;
use crate::text::pattern;

pub(super) const FILE_NAME: &str = "CHANGELOG.md";

/// Each release's entries, one line each, without links.
#[derive(Clone, Debug, Default)]
pub(crate) struct Changelog(BTreeMap<Version, Vec<String>>);

impl Changelog {
    /// Adds the releases that have no entries yet.
    pub(super) fn add(&mut self, markdown: &[u8]) {
        let text = String::from_utf8_lossy(markdown);
        let headings: Vec<_> = pattern!(r"(?mi)^#{1,3}[ \t]*(?:(?:version|release)[ \t]+)?\[?(v?[0-9]+\.[0-9]+\.[0-9]+(?:-[0-9a-z.]+)?|unreleased).*$")
            .captures_iter(&text)
            .collect();
        let ends = headings
            .iter()
            .skip(1)
            .map(|next| next.get_match().start())
            .chain([text.len()]);
        for (heading, end) in headings.iter().zip(ends) {
            if let Ok(version) = heading[1].parse() {
                let known = self.0.entry(version).or_default();
                if known.is_empty() {
                    *known = entries(&text[heading.get_match().end()..end]);
                }
            }
        }
    }

    /// The entries that name one of these types as a whole word, oldest release first.
    pub(crate) fn naming<'a>(
        &'a self,
        types: &'a [String],
    ) -> impl Iterator<Item = (&'a Version, String)> {
        self.0.iter().flat_map(move |(version, entries)| {
            let naming = entries
                .iter()
                .filter(|entry| types.iter().any(|name| names(entry, name)));
            naming.map(move |entry| (version, plain(entry)))
        })
    }
}

fn names(entry: &str, name: &str) -> bool {
    entry.contains(name)
        && entry
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .any(|word| word == name)
}

/// List items, each joined with the lines that continue it.
fn entries(section: &str) -> Vec<String> {
    let (mut entries, mut open) = (Vec::<String>::new(), false);
    for line in section.lines().map(str::trim) {
        let line = line.replace("\\_", "_");
        if let Some(item) = ["* ", "- ", "+ "]
            .iter()
            .find_map(|mark| line.strip_prefix(mark))
        {
            entries.push(item.trim().to_owned());
            open = true;
        } else if line.is_empty() || line.starts_with('#') {
            open = false;
        } else if let Some(entry) = entries.last_mut().filter(|_| open) {
            entry.push(' ');
            entry.push_str(&line);
        }
    }
    entries
}

fn plain(entry: &str) -> String {
    pattern!(r"\[([^\[\]]*)\]\([^()]*\)")
        .replace_all(entry, "$1")
        .replace("**", "")
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOTES: &str = "# Changelog\n\n## Unreleased\n* a_b: not yet\n\n## 1.2.0 (May 1, 2024)\n\nBUG FIXES:\n\n\
        * resource/a_b: Fix a crash\n  on import ([#12](https://example.com/12))\n* resource/a_b_c: Another type\n\n\
        ## [v1.1.0](https://example.com) - 2024-01-01\n### Added\n- **New Resource:** `a\\_b`\n\n## UNRELEASED\n* a_b: stray\n";

    fn lines(texts: &[&str]) -> Vec<String> {
        let mut changelog = Changelog::default();
        texts.iter().for_each(|text| changelog.add(text.as_bytes()));
        changelog
            .naming(&["a_b".to_owned()])
            .map(|(version, line)| format!("{version} {line}"))
            .collect()
    }

    #[test]
    fn finds_the_entries_that_name_a_type_however_the_file_was_saved() {
        for text in [
            NOTES.to_owned(),
            format!("\u{feff}{}", NOTES.replace('\n', "\r\n")),
        ] {
            assert_eq!(
                lines(&[&text]),
                [
                    "1.1.0 New Resource: `a_b`",
                    "1.2.0 resource/a_b: Fix a crash on import (#12)"
                ]
            );
        }
    }

    #[test]
    fn a_later_copy_fills_in_a_release_that_was_tagged_before_its_notes() {
        assert_eq!(
            lines(&["## 2.0.0 (Unreleased)\n", "## 2.0.0\n* a_b: x"]),
            ["2.0.0 a_b: x"]
        );
    }
}
