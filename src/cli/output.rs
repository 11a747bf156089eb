//! Results on standard output.

use std::io::{ErrorKind, Write};

use anyhow::{Context, Result};
use serde::Serialize;
use serde_json::json;

use super::arguments::Format;
use crate::model::bad_input;
use crate::report::document::Document;
use crate::report::{Report, json};

pub(super) const SARIF_IS_FOR_CHECK: &str =
    "--format sarif is for `check`, whose findings have a file and a line";

pub(super) fn print_report(report: &Report, format: Format) -> Result<()> {
    match format {
        Format::Json => print(report.to_json()?),
        Format::Sarif => print(
            report
                .to_sarif()
                .ok_or_else(|| bad_input(SARIF_IS_FOR_CHECK))?,
        ),
        Format::Text | Format::Markdown => print_document(&report.document(), format),
    }
}

/// For the commands that have no report: `facts` under `name` as JSON, or else the document.
pub(super) fn print_facts(
    name: &str,
    facts: &impl Serialize,
    document: &Document,
    format: Format,
) -> Result<()> {
    match format {
        Format::Json => print(json::print(json!({"schema": json::SCHEMA, name: facts}))),
        _ => print_document(document, format),
    }
}

pub(super) fn print_document(document: &Document, format: Format) -> Result<()> {
    print(match format {
        Format::Markdown => document.to_markdown(usize::MAX),
        _ => document.to_text(console::colors_enabled()),
    })
}

/// A reader that has seen enough, as `head` does, changes nothing about the result.
pub(super) fn print(text: impl AsRef<[u8]>) -> Result<()> {
    let mut stdout = std::io::stdout().lock();
    match stdout
        .write_all(text.as_ref())
        .and_then(|()| stdout.flush())
    {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("writing the result"),
    }
}
