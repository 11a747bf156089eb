//! The snapshot that a root was planned on, and what the base has left to apply.

use crate::report::RootCheck;
use crate::report::document::{Block, Line, code, count, say};

const MOST_UNAPPLIED: usize = 50;

/// `lead` names the root, if there are several.
pub(super) fn snapshot(root: &RootCheck, lead: Option<Line>) -> Vec<Block> {
    let Some(snapshot) = &root.snapshot else {
        return Vec::new();
    };
    let age = match usize::try_from(snapshot.age_hours).unwrap_or(usize::MAX) {
        0 => "less than an hour".into(),
        hours @ ..48 => count(hours, "hour", "hours"),
        hours => count(hours / 24, "day", "days"),
    };
    let commit = code(snapshot.commit.chars().take(7).collect::<String>());
    let mut blocks = vec![Block::Paragraph(say![
        lead,
        "Planned on the snapshot of ",
        commit,
        ", which is ",
        age,
        " old."
    ])];
    if !snapshot.unapplied.is_empty() {
        let listed = snapshot.unapplied.iter().take(MOST_UNAPPLIED);
        blocks.push(Block::Details(
            say![
                count(
                    snapshot.unapplied.len(),
                    "unapplied change",
                    "unapplied changes"
                ),
                " of the base's, not counted here"
            ],
            vec![Block::List(
                listed
                    .map(|it| say![it.action.verb(), " ", code(&it.address)])
                    .collect(),
            )],
        ));
    }
    blocks
}
