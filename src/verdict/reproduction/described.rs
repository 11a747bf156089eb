//! Symptoms that a report tells in words, with no error or plan pasted.

use itertools::Itertools;

use crate::failure::signature::{Signature, Symptom};
use crate::model::Reading;
use crate::text::pattern;

pub(super) fn symptoms(reading: &Reading) -> Vec<Signature> {
    let words = as_it_happened(reading, &words(reading));
    let mut crashes = pattern!(r"(?i)(\b(?:no|not|never|without)\b\W+(?:\w+\W+){0,2}|n['’]t \w*\W*)?\b(?:crash(?:es|ed|ing)|a (?:\w+ )?crash|panic(?:s|ked|king)?|segfault\w*|nil pointer)\b").captures_iter(&words);
    let title = reading.title.as_deref().unwrap_or_default();
    if crashes.any(|it| it.get(1).is_none()) || pattern!(r"(?i)^\W*crash\b").is_match(title) {
        return vec![Signature::anywhere(Symptom::Text(ANY_PANIC.to_owned()))];
    }
    let ignored = pattern!(
        r"(?i)\bignor(?:ed|es)\b|keeps? (?:its|the) (?:old|previous|original)|no effect|\b(?:not|never|n['’]t) (?:be |being |get |getting |actually )?(?:applied|updated?|changed?|detect\w*|removed?|picked up|sent)\b|\bno changes\b|remains? (?:unchanged|the same)"
    );
    let is_ignored = reading.revisions.len() > 1 && ignored.is_match(&words);
    Vec::from_iter(is_ignored.then(|| Signature::anywhere(Symptom::Ignored)))
}

pub(super) const ANY_PANIC: &str = "panic:";

pub(super) fn says_there_is_no_error(reading: &Reading) -> bool {
    pattern!(r"(?i)\b(?:no|without(?: any| an)?) errors?\b|\bsilently\b|\b(?:not|n['’]t) (?:fail|(?:get|give|throw|show|produce|return) (?:an|any) error)|\bsucceeds,? but\b").is_match(&words(reading))
}

/// Some of a report's text, less what the reporter hoped for and what they say did not happen.
pub(super) fn as_it_happened(reading: &Reading, text: &str) -> String {
    let denied = pattern!(
        r"(?i)(?:\bnot|\bnever|\bno longer|n['’]t) (?:be(?:ing)? |get\w* )?(?:replac|re-?creat)\w*|\b(?:I|we) (?:no longer|never|do not|don['’]t) (?:get|see)\b.*"
    );
    let lines = text
        .lines()
        .filter(|it| it.trim().is_empty() || !reading.hoped_for.contains(it.trim()));
    lines.map(|it| denied.replace_all(it, "")).join("\n")
}

pub(crate) fn words(reading: &Reading) -> String {
    format!(
        "{}\n{}",
        reading.title.as_deref().unwrap_or_default(),
        reading.prose
    )
}
