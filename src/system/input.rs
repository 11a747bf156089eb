//! Reads the text files that a user names, up to a size.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::Result;
use bytesize::ByteSize;

use crate::model::bad_input;
use crate::text::decode;

/// `limit_of` completes "the limit for ...".
pub(crate) fn read_file(path: &Path, limit: u64, limit_of: &str) -> Result<String> {
    let name = path.display().to_string();
    let file = std::fs::File::open(path).map_err(|error| unreadable(&name, &error))?;
    read(file, &name, limit, limit_of)
}

/// The same, with `-` for standard input. A pipe can stay silent for ever, and signals must still be heard.
pub(crate) async fn read_named(
    path: PathBuf,
    limit: u64,
    limit_of: &'static str,
) -> Result<String> {
    let reading = tokio::task::spawn_blocking(move || match path.to_str() {
        Some("-") => read(std::io::stdin(), "standard input", limit, limit_of),
        _ => read_file(&path, limit, limit_of),
    });
    reading.await?
}

pub(crate) fn read(reader: impl Read, name: &str, limit: u64, limit_of: &str) -> Result<String> {
    let mut bytes = Vec::new();
    let size = reader
        .take(limit.saturating_add(1))
        .read_to_end(&mut bytes)
        .map_err(|error| unreadable(name, &error))?;
    if size as u64 > limit {
        return Err(bad_input(format!(
            "{name} is larger than {}, the limit for {limit_of}",
            ByteSize(limit)
        )));
    }
    if bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"\x1f\x8b") {
        return Err(bad_input(format!(
            "{name} is compressed, not text: unpack it first"
        )));
    }
    decode(&bytes).ok_or_else(|| bad_input(format!("{name} holds NUL bytes: it is not text, or some of it is UTF-16 with no byte-order mark. Save it as UTF-8")))
}

fn unreadable(name: &str, error: &std::io::Error) -> anyhow::Error {
    bad_input(format!("cannot read {name}: {error}"))
}
