//! Mistakes in how roots are tied together, which no one root's run shows.

use itertools::Itertools;

use super::{Read, Wiring};
use crate::model::{Diagnostic, shown};
use crate::verdict::comparison::{Finding, Stage};

fn error(
    summary: &str,
    detail: String,
    place: Option<(String, u32)>,
    address: Option<&str>,
) -> Finding {
    let (file, line) = place.unzip();
    let diagnostic = Diagnostic {
        summary: summary.to_owned(),
        detail,
        file,
        line,
        address: address.map(str::to_owned),
        ..Diagnostic::default()
    };
    Finding::new(Stage::Init, diagnostic)
}

/// `roots` start and end with the reader.
pub(crate) fn cycle(read: &Read, roots: impl Iterator<Item = String>) -> Finding {
    let detail = format!(
        "No order applies these, since each needs the next: {}.",
        { roots }.join(", ")
    );
    error(
        "The roots form a cycle",
        detail,
        read.place.clone(),
        Some(&read.address),
    )
}

pub(crate) fn no_unit(read: &Read, folder: &str) -> Finding {
    let detail = format!("There is no terragrunt.hcl in {}.", shown(folder));
    error(
        "A dependency names no unit",
        detail,
        read.place.clone(),
        Some(&read.address),
    )
}

pub(crate) fn shared_state(root: &Wiring, other: &str) -> Finding {
    let detail = format!(
        "The backend names the state of {other}. The real plan starts from that state, and deletes all that this root does not declare."
    );
    error(
        "Two roots share one state",
        detail,
        root.backend_place.clone(),
        None,
    )
}
