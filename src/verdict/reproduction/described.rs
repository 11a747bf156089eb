//! Symptoms that a report tells in words, with no error or plan pasted.

use std::collections::BTreeSet;

use crate::failure::signature::{Signature, Symptom};
use crate::hcl::Node;
use crate::hcl::modules::Module;
use crate::model::{Action, Reading, ReportedChange};
use crate::model::{Api, ProviderFacts};
use crate::text::pattern;
use crate::verdict::reproduction::signatures::{MOST_SIGNATURES, of_change};
use itertools::Itertools;

pub(super) fn symptoms(reading: &Reading) -> Vec<Signature> {
    let words = words(reading);
    let mut crashes = pattern!(r"(?i)(\b(?:no|not|never|without)\b\W+(?:\w+\W+){0,2}|n['’]t \w*\W*)?\b(?:crash(?:es|ed|ing)|a (?:\w+ )?crash|panic(?:s|ked|king)?|segfault\w*|nil pointer)\b").captures_iter(&words);
    let title = reading.title.as_deref().unwrap_or_default();
    if crashes.any(|it| it.get(1).is_none()) || pattern!(r"(?i)^\W*crash\b").is_match(title) {
        return vec![Signature::anywhere(Symptom::Text(ANY_PANIC.to_owned()))];
    }
    let ignored = pattern!(
        r"(?i)\bignor(?:ed|es)\b|keeps? (?:its|the) (?:old|previous|original)|no effect|\b(?:not|never|n['’]t) (?:be |being |get |getting |actually )?(?:applied|updated?|changed?|detect\w*|removed?|picked up|sent)\b|\bno changes\b|remains? (?:unchanged|the same)"
    );
    let mut found = described_changes(reading);
    found.extend(
        (reading.revisions.len() > 1 && ignored.is_match(&words))
            .then(|| Signature::anywhere(Symptom::Ignored)),
    );
    found
}

pub(super) const ANY_PANIC: &str = "panic:";

pub(super) fn says_there_is_no_error(reading: &Reading) -> bool {
    pattern!(r"(?i)\b(?:no|without(?: any| an)?) errors?\b|\bsilently\b|\b(?:not|n['’]t) (?:fail|(?:get|give|throw|show|produce|return) (?:an|any) error)|\bsucceeds,? but\b").is_match(&words(reading))
}

pub(crate) fn words(reading: &Reading) -> String {
    format!(
        "{}\n{}",
        reading.title.as_deref().unwrap_or_default(),
        reading.prose
    )
}

/// A plan that never settles, told in words alone. Against a stand-in, an update counts only
/// in an argument that they name, since its noise is an update too.
fn described_changes(reading: &Reading) -> Vec<Signature> {
    let words = words(reading);
    let endless = pattern!(
        r"(?i)perpetual|perma-?diff|permanent diff|(?:every|each) (?:single )?(?:plan|apply|run|time)|never (?:settles|converges)|(?:plan|apply)`? again\b[^.\n]*\b(?:says|shows|wants|needs|still)|(?:subsequent|second|next|repeated) (?:`?(?:terraform |tofu )?(?:plans?|appl(?:y|ies))`?|runs?)[^.\n]*\b(?:shows?|wants?|diffs?|chang|updat|replac|re-?creat)|always (?:shows?|gives?|has|wants?|detects?|(?:be )?(?:re-?creat|replac|updat|chang))|(?:keeps?|constantly|continuously) (?:on )?(?:show|want|re-?creat|replac|updat|chang|try)"
    );
    let Some(files) = reading
        .revisions
        .last()
        .filter(|_| endless.is_match(&words))
    else {
        return Vec::new();
    };
    let replaces = pattern!(r"(?i)replac|re-?creat|forces? new").is_match(&words);
    let named: BTreeSet<&str> = pattern!(r"`(\w+)`|\b([a-z0-9]+_\w+)")
        .captures_iter(&words)
        .map(|found| found.extract::<1>().1[0])
        .collect();
    let root = Module::read(files, "");
    let resources = root
        .blocks("resource")
        .map(|(_, block)| block)
        .collect_vec();
    let is_meant = |block: &&&Node| resources.len() == 1 || named.contains(block.label(0));
    let changes = resources.iter().filter(is_meant).map(|block| {
        let has_name = |argument: &&Node| {
            (argument.children.iter().chain([*argument]))
                .any(|node| named.contains(node.name.as_str()))
        };
        ReportedChange {
            address: block.labels.join("."),
            action: if replaces {
                Action::Replace
            } else {
                Action::Update
            },
            attributes: block
                .children
                .iter()
                .filter(has_name)
                .map(|argument| argument.name.clone())
                .collect(),
            forcing: Vec::new(),
        }
    });
    let telling = changes.filter(|change| {
        replaces
            || !change.attributes.is_empty()
            || ProviderFacts::of(&change.address).api != Api::Cloud
    });
    telling
        .take(MOST_SIGNATURES)
        .map(|change| of_change(&change))
        .collect()
}
