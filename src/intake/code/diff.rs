//! A change to the configuration, written as a diff.

use super::blocks::joined;
use crate::text::ascii_pattern;

const MOST_HUNKS: usize = 16;
const LONGEST_HUNK: usize = 400;

#[derive(Clone, Debug)]
pub(in crate::intake) struct Diff {
    hunks: Vec<Vec<(Side, String)>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Side {
    Old,
    New,
    Both,
}

impl Diff {
    pub(super) fn parse(lines: &[&str], language: &str) -> Option<Self> {
        let changed_code = ascii_pattern!(r#"^[+-]\s*(?:"?[\w-]+"?\s*= |[a-z_]+(?: "[^"]*")* \{)"#);
        let changed_item = ascii_pattern!(r#"^[+-]\s*""#);
        let in_plan = ascii_pattern!(
            r"\(known after apply\)| -> |^\s*~ |unchanged \w+ hidden|^\+\+\+ \S+\.(?:go|md|markdown|ya?ml)\b|:= "
        );
        let changed = |line: &&str| {
            changed_code.is_match(line)
                || (language.eq_ignore_ascii_case("diff") && changed_item.is_match(line))
        };
        if !lines.iter().any(changed) || lines.iter().any(|line| in_plan.is_match(line)) {
            return None;
        }
        let apart = ascii_pattern!(
            r"^(?:@@|diff |index |--- |\+\+\+ |\\ No newline)|^\s*(?:# *)?\.\.\.\s*$"
        );
        let hunks = lines
            .split(|line| apart.is_match(line))
            .filter(|hunk| !hunk.is_empty())
            .take(MOST_HUNKS);
        Some(Self {
            hunks: hunks
                .map(|hunk| hunk.iter().map(|line| sided(line)).collect())
                .collect(),
        })
    }

    /// The old text and the new.
    pub(super) fn sides(&self) -> [String; 2] {
        [Side::New, Side::Old].map(|other| {
            let lines: Vec<&str> = self
                .hunks
                .iter()
                .flatten()
                .filter(|(side, _)| *side != other)
                .map(|(_, line)| line.as_str())
                .collect();
            joined(&lines)
        })
    }

    pub(super) fn is_addition(&self) -> bool {
        self.hunks
            .iter()
            .flatten()
            .all(|(side, _)| *side != Side::Old)
    }

    pub(super) fn reversed(&self) -> Self {
        let mut reversed = self.clone();
        for (side, _) in reversed.hunks.iter_mut().flatten() {
            *side = match side {
                Side::Old => Side::New,
                Side::New => Side::Old,
                Side::Both => Side::Both,
            };
        }
        reversed
    }

    /// `None` unless every hunk that changes something finds its place.
    pub(super) fn apply(&self, text: &str) -> Option<String> {
        let mut changing = self
            .hunks
            .iter()
            .filter(|hunk| hunk.iter().any(|(side, _)| *side != Side::Both));
        changing.try_fold(text.to_owned(), |text, hunk| {
            apply_hunk(hunk, &text).or_else(|| apply_hunk(without_context(hunk)?, &text))
        })
    }
}

fn sided(line: &str) -> (Side, String) {
    let (side, rest) = match line.split_at_checked(1) {
        Some(("-", rest)) => (Side::Old, rest),
        Some(("+", rest)) => (Side::New, rest),
        Some((" ", rest)) => (Side::Both, rest),
        _ => (Side::Both, line),
    };
    (side, rest.to_owned())
}

/// People retype the context, and leave lines out of it. An addition keeps the one line that places it.
fn without_context(hunk: &[(Side, String)]) -> Option<&[(Side, String)]> {
    let first = hunk.iter().position(|(side, _)| *side != Side::Both)?;
    let last = hunk.iter().rposition(|(side, _)| *side != Side::Both)?;
    let removes = hunk.iter().any(|(side, _)| *side == Side::Old);
    let anchor = hunk[..first]
        .iter()
        .rposition(|(_, line)| !line.trim().is_empty())
        .filter(|_| !removes);
    hunk.get(anchor.unwrap_or(first)..=last)
}

fn apply_hunk(hunk: &[(Side, String)], text: &str) -> Option<String> {
    let squeezed = |line: &str| line.split_whitespace().collect::<String>();
    let wanted: Vec<String> = hunk
        .iter()
        .filter(|(side, _)| *side != Side::New)
        .map(|(_, line)| squeezed(line))
        .filter(|line| !line.is_empty())
        .collect();
    if wanted.len() > LONGEST_HUNK || !wanted.iter().any(|line| line.len() > 1) {
        return None;
    }
    let lines: Vec<&str> = text.lines().collect();
    let filled: Vec<(usize, String)> = lines
        .iter()
        .map(|line| squeezed(line))
        .enumerate()
        .filter(|(_, line)| !line.is_empty())
        .collect();
    let found = filled
        .windows(wanted.len())
        .find(|window| window.iter().map(|(_, line)| line).eq(&wanted))?;
    let (start, end) = (found.first()?.0, found.last()?.0 + 1);
    let new: Vec<&str> = hunk
        .iter()
        .filter(|(side, _)| *side != Side::Old)
        .map(|(_, line)| line.as_str())
        .collect();
    Some(joined(&[&lines[..start], &new, &lines[end..]].concat()))
}
