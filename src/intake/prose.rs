//! The reporter's own words.

use itertools::Itertools as _;

use super::document::Document;
use super::section::{Section, is_template_text};
use crate::failure::printed::{Place, is_engine_chatter};
use crate::text::ascii_pattern;

/// Nobody writes more than this; the rest of a bare log is not prose.
const MOST_LINES: usize = 2_000;
const LONGEST_LINE: usize = 3_000;

#[derive(Clone, Copy, Debug)]
pub(super) struct Remark<'a> {
    pub(super) line: usize,
    pub(super) text: &'a str,
    pub(super) section: Section<'a>,
}

#[derive(Debug)]
pub(super) struct Prose<'a> {
    pub(super) remarks: Vec<Remark<'a>>,
}

impl<'a> Prose<'a> {
    pub(super) fn of(document: &Document<'a>) -> Self {
        let written = |text: &str| {
            text.len() <= LONGEST_LINE
                && text.contains(char::is_alphanumeric)
                && !is_template_text(text)
                && (!is_engine_chatter(text)
                    || ascii_pattern!(r"^\s*(?:Terraform|OpenTofu) v\S+ +\S+ +\S").is_match(text))
        };
        let remarks = document
            .unclaimed()
            .filter(|(_, line)| line.place == Place::Prose && written(line.text))
            .map(|(index, line)| Remark {
                line: index,
                text: line.text.trim(),
                section: document.section_at(index),
            })
            .take(MOST_LINES)
            .collect();
        Self { remarks }
    }

    pub(super) fn sentences(&self) -> impl Iterator<Item = Remark<'a>> {
        self.remarks
            .iter()
            .flat_map(|remark| sentences(remark.text).map(|text| Remark { text, ..*remark }))
    }

    pub(super) fn text(&self) -> String {
        self.remarks.iter().map(|remark| remark.text).join("\n")
    }
}

pub(super) fn sentences(text: &str) -> impl Iterator<Item = &str> {
    ascii_pattern!(r"[.!?] +|[。！？]")
        .split(text)
        .filter(|sentence| !sentence.is_empty())
}

/// What some words say of the thing that they describe.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Verdict {
    Works,
    Fails,
}

pub(super) fn verdict(words: &str) -> Option<Verdict> {
    let denied_success = ascii_pattern!(
        r"(?i)(?:\bnot|n['’]t|\bcannot|\bno longer|\bnever|\bstopp(?:ed|s)|\bdoesnt)(?: \w+){0,2} (?:work|fine|ok\b|succe|pass|help|fix|resolv|solv)|\bsame (?:error|issue|problem|result|behaviou?r|thing)|\bno (?:luck|avail|difference)|\bnicht\b|\bno funciona|\bne fonctionne|не работа|動作しな"
    );
    let denied_failure = ascii_pattern!(
        r"(?i)(?:\bnot|n['’]t|\bcannot|\bno|\bnever|\bwithout|\bunable to)(?: \w+){0,3} (?:issue|problem|error|fail|crash|happen|occur|affected|reproduc|present|appear|panic|bug|diff\b|drift)|\b(?:fix(?:es|ed)|(?:re)?solve[sd]|avoids) (?:it|this|that|the)\b|\b(?:goes|went) away|\bdisappear|\bunaffected|\blast (?:known )?(?:good|working)|問題(?:な|あり?ません)|発生しな|没有?问题"
    );
    let failure = ascii_pattern!(
        r"(?i)\b(?:fail|br[eo]ak|broke|error|crash|panic|stuck|hang|regress|introduc|bad\b|bug|affected|happen|occur|dies|started|reproduc|issue|problem)|\b(?:is|does|did|do)(?: not|n['’]t)\W*$|発生|失敗|报错|❌|:x:"
    );
    let success = ascii_pattern!(
        r"(?i)\b(?:work(?:s|ed|ing)\b|used to\b|fine\b|ok(?:ay)?\b|good\b|succe|accept(?:s|ed)\b|pass(?:es|ed)\b|normally|quiet|clean(?:ly)?\b|correctly|as expected|downgrad|revert|roll(?:ed|ing)? ?back|back to\b|(?:stay|stick)\w* (?:on|with|to|at)\b|came from|previously|pinn(?:ing|ed)\b.*\b(?:again|for now|helps)|workaround|funktioniert|funciona|fonctionn)|正常|работа|✅|✔|:white_check_mark:"
    );
    if denied_success.is_match(words) {
        Some(Verdict::Fails)
    } else if denied_failure.is_match(words) {
        Some(Verdict::Works)
    } else if failure.is_match(words) {
        Some(Verdict::Fails)
    } else {
        success.is_match(words).then_some(Verdict::Works)
    }
}
