//! Takes values from the text of the reported error.

use itertools::Itertools;

use super::Draft;
use super::guess::Origin;
use crate::failure::signature::MADE_UP;
use crate::hcl::modules::quoted;
use crate::hcl::references::Site;
use crate::text::pattern;

/// Characters before a value that place it in a message.
const CONTEXT: usize = 16;

impl Draft {
    /// A made-up value can draw the reported message from every release, where the reporter's own
    /// would not. So if `observed` quotes one, the value at that place in the report replaces it.
    pub(crate) fn adopt_reported_values(&mut self, observed: &str) -> bool {
        let (observed, reported) = (flat(observed), flat(&self.hints.error));
        let mut changed = false;
        for guess in &mut self.guesses {
            let made_up = guess.text().to_owned();
            let counterpart = made_up
                .contains(MADE_UP)
                .then(|| counterpart(&observed, &made_up, &reported));
            if let Some(value) = counterpart.flatten() {
                let literal = quoted(value);
                let is_list = guess.value().starts_with('[');
                guess.candidates = vec![if is_list {
                    format!("[{literal}]")
                } else {
                    literal
                }];
                if guess.origin == Origin::Undeclared {
                    guess.origin = Origin::Stated;
                }
                changed |= !guess.value().contains(MADE_UP);
            }
        }
        changed
    }
}

/// The value that an error about this argument says it got.
pub(super) fn given_to(site: &Site, error: &str) -> Option<String> {
    let (error, argument) = (flat(error), site.path.last()?);
    let is_named = pattern!(r"\w+")
        .find_iter(&error)
        .any(|word| word.as_str() == argument);
    let found = pattern!(
        r#"\bgot:? (?:"([^"]*)"|([\w./:-]*\w))|\bwas cty\.\w+Val\((?:"([^"]*)"|([\w.-]+))\)"#
    )
    .captures(&error)
    .filter(|_| is_named && !error.contains("length of"))?;
    let (_, [value]) = found.extract();
    let is_bare = pattern!(r"^(?:-?(?:0|[1-9]\d*)|true|false)$").is_match(value);
    Some(if is_bare {
        value.to_owned()
    } else {
        quoted(value)
    })
}

fn counterpart<'a>(observed: &str, value: &str, reported: &'a str) -> Option<&'a str> {
    let (before, after) = observed.split_once(value)?;
    let context = before.char_indices().rev().take(CONTEXT).last()?.0;
    let (_, rest) = reported.split_once(&before[context..])?;
    let found = rest.split(after.chars().next().unwrap_or(' ')).next()?;
    let is_masked = pattern!(r"(?i)redacted|xxx|\*\*|[<>]").is_match(found);
    Some(found).filter(|found| !found.is_empty() && !is_masked && !found.contains(MADE_UP))
}

fn flat(text: &str) -> String {
    text.split_whitespace().join(" ")
}
