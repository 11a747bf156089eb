//! Versions that a person typed.

mod judgement;
mod subject;

use std::ops::Range;

use super::names::Names;
use super::{MOST_MENTIONS, Mention, Number, Source, Subject};
use crate::failure::printed::{Place, is_engine_chatter};
use crate::intake::document::Document;
use crate::intake::prose::{Prose, sentences};
use crate::intake::section::{Section, Topic, is_template_text};
use crate::model::{EngineKind, Version};
use crate::text::ascii_pattern;

pub(super) fn mentions(document: &Document, prose: &Prose, names: &Names) -> Vec<Mention> {
    let upgrade = ascii_pattern!(
        r"(?i)upgrad|bump|\bjump|\brais|\bmov(?:e|ed|ing) to|\bupdat\w+ (?:the provider|to )|\bswitch"
    );
    let upgraded = document
        .title
        .into_iter()
        .chain(prose.remarks.iter().map(|remark| remark.text))
        .any(|text| upgrade.is_match(text));
    let upgrade_step = prose
        .remarks
        .iter()
        .rfind(|remark| remark.section.topic == Topic::Steps && upgrade.is_match(remark.text))
        .map(|remark| remark.line);
    let fenced = document.unclaimed().filter(|(index, line)| {
        let asked = document.section_at(*index).topic == Topic::Versions
            || ascii_pattern!(
                r"(?i)^\W*(?:terraform|opentofu|tofu|tf|(?:[\w-]+ )?provider|hashicorp/|registry\.)[\w ()./-]*(?::| v?\d+\.\d)"
            )
            .is_match(line.text);
        line.place == Place::Verbatim
            && asked
            && line.text.len() < 200
            && !is_engine_chatter(line.text)
            && !is_template_text(line.text)
            && !line.text.contains(['"', '['])
    });
    let mut lines: Vec<(usize, &str)> = fenced
        .map(|(index, line)| (index, line.text))
        .take(MOST_MENTIONS)
        .collect();
    lines.extend(
        prose
            .remarks
            .iter()
            .map(|remark| (remark.line, remark.text)),
    );
    let placed = lines
        .into_iter()
        .map(|(index, text)| (index, text, asking(document, index)));
    let mut mentions = Vec::new();
    for (index, text, section) in document
        .title
        .map(|title| (0, title, Section::default()))
        .into_iter()
        .chain(placed)
    {
        let text = ascii_pattern!(r"\]\(https?://[^)\s]*\)|https?://\S+|(?i:(?:the )?latest version (?:of \w+ )?is v?[\d.]+)|provider\[.*").replace_all(text, " ");
        let before_upgrade =
            section.topic == Topic::Steps && upgrade_step.is_some_and(|step| index < step);
        for sentence in sentences(&text) {
            if mentions.len() < MOST_MENTIONS {
                mentions.extend(
                    Sentence {
                        text: sentence,
                        section,
                        names,
                        upgraded,
                        before_upgrade,
                    }
                    .mentions(),
                );
            }
        }
    }
    mentions
}

/// The section, or a label such as `Provider version:` on the line above.
fn asking<'a>(document: &Document<'a>, line: usize) -> Section<'a> {
    let above = document.lines[..line]
        .iter()
        .rev()
        .take(3)
        .map(|line| line.text.trim())
        .find(|text| !text.is_empty());
    match above.filter(|text| {
        ascii_pattern!(r"(?i)^[^#\d]{0,40}version(?:\(s\)|s)?[\W_]*$").is_match(text)
    }) {
        Some(heading) => Section {
            start: line,
            heading,
            topic: Topic::Versions,
        },
        None => document.section_at(line),
    }
}

pub(super) fn could_be_engine(version: &Version) -> bool {
    (version.major == 0 && (6..=15).contains(&version.minor))
        || (version.major == 1 && version.minor < 30)
}

struct Sentence<'a> {
    text: &'a str,
    section: Section<'a>,
    names: &'a Names,
    /// The report speaks of an upgrade somewhere.
    upgraded: bool,
    /// This is a step, and a later one is the upgrade.
    before_upgrade: bool,
}

impl Sentence<'_> {
    fn mentions(&self) -> Vec<Mention> {
        let spans = self.spans();
        let mut mentions: Vec<Mention> = Vec::new();
        for (index, span) in spans.iter().enumerate() {
            let before = &self.text
                [index.checked_sub(1).map_or(0, |earlier| spans[earlier].end)..span.start];
            let after = &self.text[span.end
                ..spans
                    .get(index + 1)
                    .map_or(self.text.len(), |next| next.start)];
            let inherited = mentions.last().map(|earlier| earlier.subject.clone());
            let named = self
                .named_after(after)
                .or_else(|| self.named_before(before))
                .or_else(|| self.named_last(after));
            let subject = named.or(inherited).unwrap_or_else(|| self.asked_for());
            let (subject, number) = number(&self.text[span.clone()], subject);
            let labelled = before
                .trim_end_matches(['*', '`', ' '])
                .ends_with([':', '：'])
                && self.text.len() < 60;
            let aside = ascii_pattern!(r"(?i)\b(?:also|tried)\b").is_match(before);
            let source = if (self.section.topic == Topic::Versions || labelled) && !aside {
                Source::Field
            } else {
                Source::Sentence
            };
            let (verdict, wrote_state) = self.judge(span, &spans, before, after);
            mentions.push(Mention {
                verdict,
                wrote_state,
                ..Mention::new(subject, number, source)
            });
        }
        self.order_pairs(&spans, &mut mentions);
        mentions
    }

    fn spans(&self) -> Vec<Range<usize>> {
        let versions = ascii_pattern!(r"(?:(?:~>|>=|<=|!=|\s[<>]) *)?(?:[vV]\.?)?\d+(?:\.(?:\d+|[xX*]\b))+(?:-(?:rc|alpha|beta|dev|pre)[.-]?\d*)?").find_iter(self.text);
        let alone = versions.filter(|found| {
            let (before, after) = (&self.text[..found.start()], &self.text[found.end()..]);
            let glued = before.ends_with(|c: char| c.is_ascii_alphanumeric() || "._".contains(c))
                && !ascii_pattern!(r"(?i)\b(?:tf|terraform|tofu)$").is_match(before)
                && !found.as_str().starts_with([' ', '~', '>']);
            !glued
                && !after.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '%')
                && found.as_str().matches('.').count()
                    <= 2 + usize::from(found.as_str().contains(['v', '-']))
        });
        alone.map(|found| found.range()).take(20).collect()
    }
}

/// A version that no engine has had is a provider's, whatever it was called.
fn number(text: &str, subject: Subject) -> (Subject, Number) {
    let text = text.trim();
    let digits = text.trim_start_matches(['v', 'V', '.']);
    let terraform = subject == Subject::Engine(EngineKind::Terraform);
    let without_zero = (terraform && ascii_pattern!(r"^1[1-5]\.\d+$").is_match(digits))
        .then(|| format!("0.{digits}"));
    match without_zero.as_deref().unwrap_or(digits).parse::<Version>() {
        Ok(version) if matches!(subject, Subject::Engine(_)) && !could_be_engine(&version) => {
            (Subject::SomeProvider, Number::Exact(version))
        }
        Ok(version) => (subject, Number::Exact(version)),
        Err(_) if text.starts_with(['~', '<', '>', '!']) => (
            subject,
            Number::Constraint(text.replace(['v', 'V'], "").replace(['x', 'X', '*'], "0")),
        ),
        Err(_) => (
            subject,
            Number::Constraint(format!(
                "~> {}.0",
                digits.trim_end_matches(['x', 'X', '*', '.'])
            )),
        ),
    }
}
