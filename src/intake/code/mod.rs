//! The reporter's configuration: found among the lines, then laid out as files and revisions.

mod arguments;
mod blocks;
mod described;
mod diff;
mod history;
mod revision;
mod snippets;
mod workaround;

pub(super) use self::snippets::{Content, Snippet, find};
use super::prose::Prose;
use super::section::Topic;
use crate::model::Reading;
use crate::model::contained_path;
use crate::text::ascii_pattern;

/// Fills in `revisions`, `has_config` and `resource_types`.
pub(super) fn assemble(snippets: &[Snippet], prose: &Prose, reading: &mut Reading) {
    // Two blocks of one name are two revisions, unless that is the very error.
    let duplicates_meant = reading
        .errors
        .iter()
        .any(|error| error.diagnostic.summary.starts_with("Duplicate "));
    let flags = reading.commands.iter().flat_map(|it| &it.flags);
    let passed = flags
        .filter_map(|it| contained_path(it.strip_prefix("-var-file=")?))
        .collect();
    let mut history = history::History::of(snippets, duplicates_meant, passed);
    described::apply_edits(&mut history, prose);
    described::add_files(&mut history, prose);
    let shown = snippets
        .iter()
        .filter_map(|snippet| match &snippet.content {
            Content::Blocks(blocks) => Some(blocks),
            _ => None,
        });
    let blocks = shown.flatten().chain(
        history
            .revisions
            .iter()
            .flat_map(revision::Revision::blocks),
    );
    reading.resource_types = blocks
        .filter_map(blocks::Block::resource_type)
        .map(str::to_owned)
        .collect();
    reading.revisions = history
        .revisions
        .iter()
        .map(revision::Revision::files)
        .collect();
    reading.repeated_block = history.repeated_block;
    reading.has_config = !reading.revisions.is_empty() || snippets.iter().any(is_hcl);
}

/// Even a few arguments without their block are the reporter's HCL.
fn is_hcl(snippet: &Snippet) -> bool {
    match &snippet.content {
        Content::Blocks(_) => true,
        Content::Loose(text)
            if !text.contains('=') || text.contains(";\n") || text.contains(":=") =>
        {
            false
        }
        Content::Loose(text) => {
            snippet.topic == Topic::Configuration
                || ascii_pattern!(
                    r"(?m)^\s*(?:\w+|dynamic \S+) \{|\b(?:var|local|each)\.\w|^\s*source +="
                )
                .is_match(text)
        }
        Content::Diff(_) | Content::File(_) => false,
    }
}
