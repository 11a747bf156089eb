//! Shows and shrinks the store.

use std::os::unix::ffi::OsStrExt;

use anyhow::Result;
use bytesize::ByteSize;
use serde_json::json;

use super::arguments::{CacheAction, Format};
use super::output;
use crate::flow::Context;
use crate::release::{Freed, StoredEntry};
use crate::report::document::{Block, Document, Priority, code, count, say, text};

pub(super) fn run(context: &Context, action: CacheAction, format: Format) -> Result<()> {
    let store = context.releases.store();
    match action {
        CacheAction::Dir => {
            output::print([context.settings.cache_dir.as_os_str().as_bytes(), b"\n"].concat())
        }
        CacheAction::List => list(context, &store.entries()?, format),
        CacheAction::Prune => tell(store.prune()?, format),
        CacheAction::Clear => tell(store.clear()?, format),
    }
}

fn list(context: &Context, entries: &[StoredEntry], format: Format) -> Result<()> {
    let size = |bytes| text(ByteSize(bytes).to_string());
    let used = |entry: &StoredEntry| jiff::Timestamp::try_from(entry.last_used).unwrap_or_default();
    let row = |entry: &StoredEntry| {
        vec![
            size(entry.bytes),
            text(used(entry).strftime("%F %R").to_string()),
            text(&entry.name),
        ]
    };
    let table = Block::Table(
        vec!["Size", "Last used (UTC)", "Entry"],
        entries.iter().map(row).collect(),
    );
    let total = say![
        code(context.settings.cache_dir.to_string_lossy()),
        " holds ",
        size(entries.iter().map(|entry| entry.bytes).sum()),
        " of ",
        size(context.settings.cache_limit),
        "."
    ];
    let mut document = Document::default();
    document.add(Priority::Normal, (!entries.is_empty()).then_some(table));
    document.add(Priority::Essential, [Block::Paragraph(total)]);
    let facts = entries
        .iter()
        .map(|entry| json!({"name": entry.name, "bytes": entry.bytes, "last_used": used(entry)}));
    output::print_facts("entries", &Vec::from_iter(facts), &document, format)
}

fn tell(freed: Freed, format: Format) -> Result<()> {
    let kept = (freed.in_use > 0).then(|| {
        say![
            " Kept ",
            count(freed.in_use, "entry", "entries"),
            " that a run is using."
        ]
    });
    let line = say!["Freed ", text(ByteSize(freed.bytes).to_string()), ".", kept];
    let mut document = Document::default();
    document.add(Priority::Essential, [Block::Paragraph(line)]);
    output::print_facts("freed_bytes", &freed.bytes, &document, format)
}
