//! Code that the reporter shows, but that is not how to get the failure.

use std::collections::HashSet;

use super::{Content, Snippet};
use crate::intake::prose::{Verdict, verdict};
use crate::intake::section::Topic;
use crate::text::ascii_pattern;

const MOST_COMPARED: usize = 12;

/// A way round the failure, or a variant that works and is shown for comparison.
pub(super) fn is_aside(snippet: &Snippet, all: &[Snippet]) -> bool {
    let remedy = ascii_pattern!(
        r"(?i)work(?:ed|ing)?.?around|\b(?:to fix|fixed (?:it|this|by)|the fix|(?:re)?solved? (?:it|this|by)|instead I had to|generated config)"
    );
    let next_step = ascii_pattern!(
        r"(?i)^\W*\d+[.)]|\b(?:then|after\w*|chang\w+|updat\w+|modif\w+|add(?:ed|ing)?|remov\w+|first|second|again)\b"
    );
    // "Apply this. It works." is followed by the edit that does not.
    let is_step = |other: &Snippet| {
        matches!(other.content, Content::Diff(_)) || next_step.is_match(&other.label)
    };
    let works = verdict(&snippet.label) == Some(Verdict::Works)
        && ascii_pattern!(r"(?i)\bwork(?:s|ed|ing)\b|\bfine\b").is_match(&snippet.label)
        && !ascii_pattern!(r"\d\.\d|(?i)\b(?:but|until|used to|before|previous)")
            .is_match(&snippet.label);
    let mut later = all
        .iter()
        .skip_while(|other| !std::ptr::eq(*other, snippet))
        .skip(1);
    snippet.topic == Topic::Workaround
        || remedy.is_match(&snippet.label)
        || (works && !later.any(is_step) && has_rival(snippet, all))
}

/// Whether another snippet has a resource of the same type, so that this one is not needed beside it.
fn has_rival(snippet: &Snippet, all: &[Snippet]) -> bool {
    fn types(snippet: &Snippet) -> HashSet<&str> {
        match &snippet.content {
            Content::Blocks(blocks) => blocks
                .iter()
                .take(MOST_COMPARED)
                .map(|block| block.resource_type().unwrap_or(&block.key))
                .collect(),
            _ => HashSet::new(),
        }
    }
    let own = types(snippet);
    all.iter()
        .any(|other| !std::ptr::eq(other, snippet) && !types(other).is_disjoint(&own))
}
