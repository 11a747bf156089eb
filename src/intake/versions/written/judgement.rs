//! Whether a typed version is said to work or to fail.

use std::ops::Range;

use itertools::Itertools as _;

use super::Sentence;
use crate::intake::prose::{Verdict, verdict};
use crate::intake::section::Topic;
use crate::intake::versions::Mention;
use crate::text::ascii_pattern;

/// The clause that has the version, and those beside it that speak of the same version.
struct Clauses<'a> {
    own: &'a str,
    next: Option<&'a str>,
    earlier: Option<&'a str>,
}

impl<'a> Clauses<'a> {
    fn around(text: &'a str, position: usize, several_versions: bool) -> Self {
        let edges = clause_edges(text, several_versions);
        let at = edges.partition_point(|edge| *edge <= position) - 1;
        let clause = |index: usize| Some(&text[*edges.get(index)?..*edges.get(index + 1)?]);
        let contrasts = |text: &str| {
            ascii_pattern!(r"^ (?:but|while|whereas|however|though|although|until) ").is_match(text)
        };
        let is_list = |text: &str| ascii_pattern!(r"^(?:\W|and|or|v?\d)*$").is_match(text);
        let unnumbered = |text: &str| !ascii_pattern!(r"\d\.\d").is_match(text);
        let ends_list = |text: &str| {
            ascii_pattern!(r"^(?:,| and) *v?\d.*\b(?:both|all|are|were|work|fail)\b").is_match(text)
        };
        let own = clause(at).unwrap_or_default();
        let earlier = (0..at).rev().filter_map(clause).find(|text| !is_list(text));
        Self {
            own,
            next: clause(at + 1)
                .filter(|next| !contrasts(next) && (unnumbered(next) || ends_list(next))),
            earlier: earlier
                .filter(|earlier| !contrasts(own) && (is_list(own) || unnumbered(earlier))),
        }
    }

    fn verdict(&self) -> Option<Verdict> {
        let next = self.next.and_then(verdict);
        // "Downgraded to 1.2.3, same error."
        if next == Some(Verdict::Fails) && goes_back(self.own) {
            return next;
        }
        verdict(self.own)
            .or(next)
            .or_else(|| verdict(self.earlier?))
    }
}

fn clause_edges(text: &str, several_versions: bool) -> Vec<usize> {
    let breaks = ascii_pattern!(
        r"(?i)[,;、，] ?| (?:but|and|while|whereas|however|though|although|until|so) | - "
    );
    // "While we were on 1.2.3" says when, and draws no contrast; "up to and including" is one phrase.
    let no_break =
        ascii_pattern!(r"(?i)^ (?:while (?:we|I|on|using|still|running)|and including)\b");
    let starts = breaks
        .find_iter(text)
        .map(|found| found.start())
        .filter(|start| !no_break.is_match(&text[*start..]));
    // A bracket is a clause of its own only if it has its own version.
    let brackets = ascii_pattern!(r"\([^()]*\d\.\d[^()]*\)")
        .find_iter(text)
        .filter(|_| several_versions);
    starts
        .chain(brackets.flat_map(|found| [found.start(), found.end()]))
        .chain([0, text.len()])
        .sorted_unstable()
        .collect()
}

fn goes_back(words: &str) -> bool {
    ascii_pattern!(r"(?i)downgrad|revert|back to").is_match(words)
}

/// In "it worked before 1.2.3" and "a regression from 1.2.2" the clause's verdict is not the version's.
fn verdict_as_boundary(before: &str) -> Option<Verdict> {
    let last_good = ascii_pattern!(r"(?i)\bregress\w* (?:from|compared (?:to|with)) (?:\w+ )?`?$");
    let first_bad = ascii_pattern!(
        r"(?ix)\b(?:before|prior\ to|below|older\ than|earlier\ than|since|starting\ (?:with|in|from|at)|as\ of|(?:until|after)\ (?:\w+\ ){0,5}to)
          \ (?:the\ )?(?:[\w/-]+\ )?(?:provider\ )?(?:version\ )?`?$"
    );
    if last_good.is_match(before) {
        Some(Verdict::Works)
    } else {
        (first_bad.is_match(before) && !goes_back(before)).then_some(Verdict::Fails)
    }
}

impl Sentence<'_> {
    /// Whether the words around a version say that it works, and that it applied the configuration.
    pub(super) fn judge(
        &self,
        span: &Range<usize>,
        spans: &[Range<usize>],
        before: &str,
        after: &str,
    ) -> (Option<Verdict>, bool) {
        let clauses = Clauses::around(self.text, span.start, spans.len() > 1);
        let expected = (self.section.topic == Topic::Expected).then_some(Verdict::Works);
        let said = verdict_as_boundary(before)
            .or_else(|| clauses.verdict())
            .or(expected);
        let applies = ascii_pattern!(
            r"(?i)\b(?:appl(?:y|ied)|created?|deploy(?:ed)?|provision(?:ed)?|built|^\W*\d*\W*install (?:the|an?))\b"
        );
        let of_state = ascii_pattern!(
            r"(?i)\bstate (?:file )?(?:was |is |comes |dates )?(?:last )?(?:written|created|from)\b"
        );
        let then_applies =
            ascii_pattern!(r"^`?(?:,| and) (?:then )?(?:run |ran )?`?(?:terraform )?appl(?:y|ied)");
        let applied = self.before_upgrade
            || of_state.is_match(clauses.own)
            || self.upgraded && (applies.is_match(clauses.own) || then_applies.is_match(after));
        (said, applied && said != Some(Verdict::Fails))
    }

    /// In "from A to B" the older release is the one that worked, whichever way they went.
    pub(super) fn order_pairs(&self, spans: &[Range<usize>], mentions: &mut [Mention]) {
        for index in 1..spans.len() {
            let between = &self.text[spans[index - 1].end..spans[index].start];
            let arrow = ascii_pattern!(r"^[`*\s]*(?:-+>|=>|→)[`*\s]*$").is_match(between);
            let moved =
                ascii_pattern!(r"(?i)^[`*]* (?:up |down |back )?to (?:[\w/-]+ ){0,3}[`*]*$")
                    .is_match(between)
                    && ascii_pattern!(
                        r"(?i)grad|updat|bump|mov|went|going|switch|migrat|chang|revert|roll"
                    )
                    .is_match(&self.text[..spans[index - 1].start]);
            let bracketed = between.trim_matches(['`', ' ']) == "and"
                && ascii_pattern!(r"(?i)\bbetween (?:\w+ ){0,2}`?$")
                    .is_match(&self.text[..spans[index - 1].start]);
            if let [one, other] = &mut mentions[index - 1..=index]
                && (arrow || moved || bracketed)
            {
                let (older, newer) = if one.exact().is_some()
                    && other.exact().is_some()
                    && one.exact() > other.exact()
                {
                    (other, one)
                } else {
                    (one, other)
                };
                older.verdict = Some(Verdict::Works);
                (newer.verdict, newer.wrote_state) = (Some(Verdict::Fails), false);
            }
        }
    }
}
