//! A report as bare lines, each with where it stood and what has claimed it.
//!
//! This is no Markdown parser: fences are left open, nested and run into the code, and most
//! pasted text has none.

use std::ops::Range;

use super::section::{Section, Topic, is_template_text};
use super::{prefix, section};
use crate::failure::printed::{Line, Place};
use crate::text::ascii_pattern;

/// Longer runs of blank lines mean no more than this many do.
const MOST_BLANKS: usize = 3;
const LONGEST_TITLE: usize = 1_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Unclaimed,
    Heading,
    /// Opens or closes a fence.
    Marker,
    Log,
    Error,
    Plan,
    Code,
}

#[derive(Clone, Debug)]
pub(super) struct Fence<'a> {
    /// Between the markers.
    pub(super) lines: Range<usize>,
    pub(super) language: &'a str,
}

#[derive(Debug, Default)]
pub(super) struct Document<'a> {
    pub(super) title: Option<&'a str>,
    pub(super) lines: Vec<Line<'a>>,
    /// One for each line.
    pub(super) roles: Vec<Role>,
    pub(super) fences: Vec<Fence<'a>>,
    pub(super) sections: Vec<Section<'a>>,
    pub(super) has_too_much_code: bool,
    /// Something is written under a heading that asks what happened.
    pub(super) has_an_outcome: bool,
}

impl<'a> Document<'a> {
    pub(super) fn parse(text: &'a str) -> Self {
        let (title, body) = split_title(text);
        let mut builder = Builder {
            document: Self {
                title,
                ..Self::default()
            },
            comments_left: body.matches("-->").count(),
            ..Builder::default()
        };
        let mut lines = body.lines().peekable();
        let mut previous = "";
        while let Some(line) = lines.next() {
            builder.add(line, [previous, lines.peek().copied().unwrap_or_default()]);
            previous = line;
        }
        builder.close_fence();
        builder.document.drop_line_numbers();
        builder.document.has_an_outcome = builder.document.has_filled_in(Topic::Actual);
        builder.document
    }

    pub(super) fn claim(&mut self, lines: Range<usize>, role: Role) {
        self.roles[lines].fill(role);
    }

    pub(super) fn is_unclaimed(&self, line: usize) -> bool {
        self.roles.get(line) == Some(&Role::Unclaimed)
    }

    pub(super) fn unclaimed(&self) -> impl Iterator<Item = (usize, &Line<'a>)> {
        self.lines
            .iter()
            .enumerate()
            .filter(|(index, _)| self.is_unclaimed(*index))
    }

    /// Whether the reporter wrote anything under such a heading.
    pub(super) fn has_filled_in(&self, topic: Topic) -> bool {
        self.unclaimed().any(|(index, line)| {
            self.section_at(index).topic == topic
                && line.text.contains(char::is_alphanumeric)
                && !is_template_text(line.text)
        })
    }

    /// Whether the line says what should have happened, in a report that also says what did.
    pub(super) fn is_hoped_for(&self, line: usize) -> bool {
        self.section_at(line).topic == Topic::Expected && self.has_an_outcome
    }

    pub(super) fn section_at(&self, line: usize) -> Section<'a> {
        let after = self
            .sections
            .partition_point(|section| section.start <= line);
        after
            .checked_sub(1)
            .map(|index| self.sections[index])
            .unwrap_or_default()
    }

    /// Code copied from an editor: consecutive numbers down the margin.
    fn drop_line_numbers(&mut self) {
        let margin = |line: &Line| {
            let found = ascii_pattern!(r"^\s*\d{1,5}(?: ?[|│] ?|[ \t]|$)").find(line.text)?;
            let number: usize = found
                .as_str()
                .trim_matches(|c: char| !c.is_ascii_digit())
                .parse()
                .ok()?;
            Some((number, found.end()))
        };
        let consecutive = |one: &Line, next: &Line| {
            margin(one)
                .is_some_and(|(one, _)| margin(next).is_some_and(|(next, _)| next == one + 1))
        };
        for run in self.lines.chunk_by_mut(consecutive) {
            if run.len() >= 3 && run.iter().any(|line| line.text.trim_end().ends_with('{')) {
                for line in run {
                    line.text = &line.text[margin(line).map_or(0, |(_, width)| width)..];
                }
            }
        }
    }
}

fn split_title(text: &str) -> (Option<&str>, &str) {
    let start = text.trim_start();
    let (first, rest) = start.split_once('\n').unwrap_or((start, ""));
    let in_plan = ascii_pattern!(
        r"^# \S+\.\S+ (?:(?:will|must) be (?:created|updated in-place|replaced|destroyed)|has changed)\s*$"
    );
    match first.strip_prefix("# ") {
        Some(title)
            if !(in_plan.is_match(first) && rest.trim_start().starts_with(['~', '+', '-'])) =>
        {
            (
                Some(title[..title.floor_char_boundary(LONGEST_TITLE)].trim()),
                rest,
            )
        }
        _ => (None, text),
    }
}

struct OpenFence<'a> {
    start: usize,
    marker: &'a str,
    language: &'a str,
    quoted: bool,
}

#[derive(Default)]
struct Builder<'a> {
    document: Document<'a>,
    fence: Option<OpenFence<'a>>,
    in_comment: bool,
    /// How many `-->` are still to come: a comment that never ends hides nothing.
    comments_left: usize,
    blanks: usize,
}

impl<'a> Builder<'a> {
    fn add(&mut self, line: &'a str, neighbours: [&str; 2]) {
        let line = match ascii_pattern!(r"^ {0,3}(?:> ?)+").find(line) {
            Some(quote)
                if self.fence.as_ref().is_none_or(|fence| fence.quoted)
                    && !line.starts_with(">=") =>
            {
                let was_open = self.fence.is_some();
                self.add_unquoted(&line[quote.end()..], neighbours);
                if let Some(fence) = self.fence.as_mut().filter(|_| !was_open) {
                    fence.quoted = true;
                }
                return;
            }
            _ => line,
        };
        self.add_unquoted(line, neighbours);
    }

    fn add_unquoted(&mut self, line: &'a str, neighbours: [&str; 2]) {
        let ends = line.matches("-->").count();
        if self.fence.is_some() {
            self.add_fenced(line, neighbours);
        } else if let Some(line) = self.outside_comments(line) {
            self.add_unfenced(line, neighbours);
        }
        self.comments_left = self.comments_left.saturating_sub(ends);
    }

    fn outside_comments(&mut self, line: &'a str) -> Option<&'a str> {
        let opened = line
            .find("<!--")
            .filter(|_| self.comments_left > 0 && !self.in_comment);
        if opened.is_none() && !self.in_comment {
            return Some(line);
        }
        let (before, comment) = line.split_at(opened.unwrap_or(0));
        let after = comment.rsplit_once("-->").map(|(_, after)| after);
        self.in_comment = after.is_none_or(|after| after.contains("<!--"));
        [Some(before), after.filter(|_| !self.in_comment)]
            .into_iter()
            .flatten()
            .find(|part| !part.trim().is_empty())
    }

    fn add_fenced(&mut self, line: &'a str, neighbours: [&str; 2]) {
        let marker = self.fence.as_ref().map_or("```", |fence| fence.marker);
        let trimmed = line.trim();
        let left_open = trimmed
            .strip_prefix("### ")
            .is_some_and(section::is_template_heading);
        let reopened = trimmed.strip_prefix(marker).is_some_and(|language| {
            !language.is_empty() && language.bytes().all(|byte| byte.is_ascii_alphabetic())
        });
        if left_open || reopened {
            self.close_fence();
            self.add_unfenced(line, neighbours);
        } else if let Some((code, after)) = line.split_once(marker).filter(|(code, after)| {
            code.trim().is_empty() || without_tags(after).trim_matches(['`', ' ']).is_empty()
        }) {
            self.push_text(
                code.strip_suffix("</code>").unwrap_or(code),
                Place::Verbatim,
                neighbours,
                false,
            );
            self.close_fence();
            self.push_text(
                without_tags(after.trim_start_matches(['`', '~'])),
                Place::Prose,
                neighbours,
                false,
            );
        } else {
            self.push_text(line, Place::Verbatim, neighbours, true);
        }
    }

    fn add_unfenced(&mut self, line: &'a str, neighbours: [&str; 2]) {
        if let Some(marker) = ascii_pattern!(r"`{3,}|^\s*~{3,}|<pre>(?:<code>)?").find(line) {
            self.push_text(
                without_tags(&line[..marker.start()]),
                Place::Prose,
                neighbours,
                false,
            );
            let info = &line[marker.end()..];
            let named = ascii_pattern!(r#"^\s*[\w.+:/-]*(?: title="[^"]*")?\s*$"#).is_match(info);
            self.push(Line::new("", Place::Boundary), Role::Marker);
            self.fence = Some(OpenFence {
                start: self.document.lines.len(),
                marker: if marker.as_str().starts_with('<') {
                    "</pre>"
                } else {
                    marker.as_str().trim()
                },
                language: if named { info.trim() } else { "" },
                quoted: false,
            });
            if !named {
                self.add_first_code(info, neighbours);
            }
        } else if let Some(heading) = section::heading(line) {
            let start = self.document.lines.len();
            self.document.sections.push(Section {
                start,
                heading,
                topic: section::topic(heading),
            });
            self.push(Line::new(line, Place::Boundary), Role::Heading);
        } else if let Some((words, code)) = code_after_words(line) {
            self.push_text(words, Place::Prose, neighbours, false);
            self.push_text(code, Place::Prose, neighbours, false);
        } else {
            self.push_text(
                without_backticks(without_tags(line)),
                Place::Prose,
                neighbours,
                true,
            );
        }
    }

    /// Code on the line of the opening marker, perhaps with the closing one too.
    fn add_first_code(&mut self, code: &'a str, neighbours: [&str; 2]) {
        let code = ["hcl ", "terraform resource", "tf "]
            .iter()
            .find(|language| code.starts_with(**language))
            .and_then(|_| code.split_once(' '))
            .map_or(code, |(_, code)| code);
        let closed = self
            .fence
            .as_ref()
            .and_then(|fence| code.split_once(fence.marker));
        self.push_text(
            closed.map_or(code, |(code, _)| code),
            Place::Verbatim,
            neighbours,
            false,
        );
        if let Some((_, after)) = closed {
            self.close_fence();
            self.push_text(after, Place::Prose, neighbours, false);
        }
    }

    fn close_fence(&mut self) {
        if let Some(OpenFence {
            start, language, ..
        }) = self.fence.take()
        {
            let lines = start..self.document.lines.len();
            self.document.fences.push(Fence { lines, language });
            self.push(Line::new("", Place::Boundary), Role::Marker);
        }
    }

    fn push_text(&mut self, line: &'a str, place: Place, neighbours: [&str; 2], keep_blank: bool) {
        let bare = prefix::strip(line, neighbours);
        let blank = bare.trim().is_empty();
        if blank && (!keep_blank || self.blanks >= MOST_BLANKS) {
            return;
        }
        let blanks = if blank { self.blanks + 1 } else { 0 };
        let line = Line::new(
            bare,
            if bare.len() == line.len() {
                place
            } else {
                Place::Verbatim
            },
        );
        self.push(
            line,
            if line.place == Place::Log {
                Role::Log
            } else {
                Role::Unclaimed
            },
        );
        self.blanks = blanks;
    }

    fn push(&mut self, line: Line<'a>, role: Role) {
        self.blanks = 0;
        self.document.lines.push(line);
        self.document.roles.push(role);
    }
}

/// `My code: resource "a_b" "c" {`, where the block goes on below.
fn code_after_words(line: &str) -> Option<(&str, &str)> {
    let words = ascii_pattern!(
        r#"^[A-Za-z][A-Za-z ,.']*(?:: *`?| `)(?:resource|data) "\w+" "[\w-]+" \{\s*$"#
    )
    .find(line)?;
    let (words, _) = words.as_str().split_once('"')?;
    Some(line.split_at(words.trim_end().trim_end_matches(char::is_alphabetic).len()))
}

fn without_tags(line: &str) -> &str {
    if !line.contains('<') {
        return line;
    }
    let start = ascii_pattern!(r"^(?:\s*</?(?:details|summary|code|p|b|br)(?: open)?/?>)+")
        .find(line)
        .map_or(0, |tags| tags.end());
    let rest = &line[start..];
    &rest[..ascii_pattern!(r"(?:</?(?:details|summary|code|p|b|br)/?>\s*)+$")
        .find(rest)
        .map_or(rest.len(), |tags| tags.start())]
}

/// People put single backticks around a whole line, or around many.
fn without_backticks(line: &str) -> &str {
    let trimmed = line.trim();
    let (opened, closed) = (trimmed.strip_prefix('`'), trimmed.strip_suffix('`'));
    match line.matches('`').count() {
        2 => opened
            .and_then(|inner| inner.strip_suffix('`'))
            .unwrap_or(line),
        count if count % 2 == 1 => opened.or(closed).unwrap_or(line),
        _ => line,
    }
}
