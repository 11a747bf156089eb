//! Why a boundary is where it is: the changelog and the schema.

use super::schema::{PROVIDER, SchemaChange, differences};
use crate::model::{Schemas, Version};

const MOST_LINES: usize = 20;
const LONGEST_LINE: usize = 400;

/// Covers the releases in between too, which the source may lack or the search may have skipped.
pub(crate) fn changelog_lines<'a>(
    entries: impl Iterator<Item = (&'a Version, String)>,
    last_good: &Version,
    first_bad: &Version,
) -> Vec<String> {
    entries
        .filter(|(version, _)| last_good < *version && *version <= first_bad)
        .map(|(version, line)| {
            if version == first_bad {
                line
            } else {
                format!("{version}: {line}")
            }
        })
        .collect()
}

pub(crate) fn schema_changes(before: &Schemas, after: &Schemas) -> Vec<String> {
    let changes = differences(before, after);
    let of_types = changes.iter().filter(|it| it.subject() != PROVIDER);
    of_types.filter_map(SchemaChange::describe).collect()
}

pub(crate) fn shortened(lines: Vec<String>) -> Vec<String> {
    let more = (lines.len() > MOST_LINES).then(|| format!("and {} more", lines.len() - MOST_LINES));
    let cut = |line: String| match line.char_indices().nth(LONGEST_LINE) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    };
    lines
        .into_iter()
        .take(MOST_LINES)
        .map(cut)
        .chain(more)
        .collect()
}
