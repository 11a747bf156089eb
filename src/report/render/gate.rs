//! The wording of what the settings object to, and of what a label has accepted.

use itertools::Itertools;

use crate::report::document::{Block, Line, code, joined, say};
use crate::report::{Check, Gate, Objection};

const MOST_NAMED: usize = 10;

fn subjects(objections: &[&Objection]) -> Line {
    let named = objections.iter().take(MOST_NAMED).map(|it| {
        let root = it.root.as_ref().filter(|it| *it != ".");
        say![code(&it.subject), root.map(|it| say![" in ", code(it)])]
    });
    let more = objections
        .len()
        .checked_sub(MOST_NAMED)
        .filter(|it| *it > 0);
    say![
        joined(named, ", "),
        more.map(|it| say![" and ", it, " more"]),
        "."
    ]
}

/// A line for what each gate lets through, and one for what it holds back.
pub(super) fn gates(check: &Check) -> Vec<Block> {
    let mut lines = Vec::new();
    for gate in [Gate::Deletions, Gate::Inconclusive] {
        let own = check
            .objections
            .iter()
            .filter(|it| it.gate == gate)
            .collect_vec();
        let (accepted, standing): (Vec<_>, Vec<_>) = own.into_iter().partition(|it| it.accepted);
        let acceptance = check.acceptances.iter().find(|it| it.gate == gate);
        if !accepted.is_empty() {
            let by = acceptance
                .and_then(|it| it.by.as_ref())
                .filter(|it| !it.is_empty());
            lines.push(say![
                "Accepted by ",
                by.map_or("the label".into(), code),
                ": ",
                subjects(&accepted)
            ]);
        }
        if !standing.is_empty() {
            let why = match gate {
                Gate::Deletions => "The check fails, since these delete something or may: ",
                Gate::Inconclusive => "The check fails, since these are in doubt: ",
            };
            let again = acceptance.map(|_| " They were not shown when the label was added. To accept them, remove it and add it again.");
            lines.push(say![why, subjects(&standing), again]);
        }
    }
    Block::headed_list("Gate", lines)
}
