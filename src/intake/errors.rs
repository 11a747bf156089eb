//! The report's errors, grouped and counted.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::document::{Document, Role};
use super::prose::Prose;
use super::section::Topic;
use crate::failure::printed::{Line, LogEntry, scan};
use crate::failure::{Printed, read_printed};
use crate::model::{Diagnostic, Panic, ReportedError, Severity};
use crate::text::ascii_pattern;
use itertools::Itertools;

const MOST_ERRORS: usize = 200;

pub(super) fn read(document: &mut Document) -> Vec<ReportedError> {
    let roles = &mut document.roles;
    let mut printed = scan(&document.lines, |lines| roles[lines].fill(Role::Error));
    if let Some(actual) = without_expected(document) {
        printed = actual;
    }
    let (mut diagnostics, warnings): (Vec<_>, Vec<_>) = (printed.diagnostics.into_iter())
        .partition(|diagnostic| diagnostic.severity == Severity::Error);
    if diagnostics.is_empty() && printed.panics.is_empty() && is_about_a_warning(document) {
        diagnostics = warnings;
    }
    if diagnostics.is_empty() && printed.panics.is_empty() {
        diagnostics = logged(document);
    }
    if diagnostics.is_empty() && printed.panics.is_empty() {
        diagnostics = unlabelled(document);
    }
    if diagnostics.is_empty() && printed.panics.is_empty() {
        diagnostics.extend(excerpt(document));
    }
    let wrappers: Vec<Diagnostic> = if printed.panics.is_empty() {
        // With no trace, the wrappers are all there is; the closing line only repeats them.
        let alone = diagnostics.len() == 1;
        diagnostics.retain(|diagnostic| alone || !diagnostic.summary.ends_with("plugin crashed!"));
        Vec::new()
    } else {
        diagnostics
            .extract_if(.., |diagnostic| is_wrapper(diagnostic))
            .collect()
    };
    let mut errors: Vec<ReportedError> = printed
        .panics
        .into_iter()
        .map(|panic| from_panic(panic, &wrappers))
        .collect();
    errors.extend(grouped(diagnostics));
    errors
}

/// Most pasted warnings are bystanders. One is the failure only where the title says so.
fn is_about_a_warning(document: &Document) -> bool {
    ascii_pattern!(r"(?i)\bwarn(?:s|ings?)?\b|\bdeprecat")
        .is_match(document.title.unwrap_or_default())
}

/// An error under "Expected" is the one that the reporter would like, unless nothing else says what happened.
fn without_expected(document: &Document) -> Option<Printed> {
    let expected = |line: usize| document.section_at(line).topic == Topic::Expected;
    (0..document.lines.len())
        .find(|line| document.roles[*line] == Role::Error && expected(*line))?;
    let rest: Vec<Line> = document
        .lines
        .iter()
        .enumerate()
        .filter(|(index, _)| !expected(*index))
        .map(|(_, line)| *line)
        .collect();
    let printed = scan(&rest, |_| {});
    let has_error = printed
        .diagnostics
        .iter()
        .any(|diagnostic| diagnostic.severity == Severity::Error);
    (has_error || document.has_an_outcome || !printed.panics.is_empty()).then_some(printed)
}

/// What the engine says of every call that was under way when a provider died.
fn is_wrapper(diagnostic: &Diagnostic) -> bool {
    ascii_pattern!(
        r"^(?:Plugin did not respond|Request cancelled|Plugin error)|plugin crashed!$|rpc error: code = (?:Unavailable|Canceled)|(?:unexpected EOF|connection is shut down|transport is closing)$"
    )
    .is_match(&diagnostic.summary)
}

fn from_panic(panic: Panic, wrappers: &[Diagnostic]) -> ReportedError {
    let culprit = wrappers
        .iter()
        .filter(|wrapper| wrapper.address.is_some())
        .rev()
        .max_by_key(|wrapper| resemblance(wrapper, &panic));
    let culprit = culprit.or(wrappers.first()).cloned().unwrap_or_default();
    let mut detail: Vec<&str> = [&panic.function, &panic.location]
        .into_iter()
        .flatten()
        .map(String::as_str)
        .collect();
    detail.extend(
        ascii_pattern!(r"\(\*GRPCProvider\)\.\w+")
            .find(&culprit.detail)
            .map(|call| call.as_str())
            .filter(|_| detail.is_empty()),
    );
    ReportedError {
        addresses: culprit.address.iter().cloned().collect(),
        diagnostic: Diagnostic {
            summary: format!("panic: {}", panic.message),
            detail: detail.join("\n"),
            ..culprit
        },
        panic: Some(panic),
        count: 1,
    }
}

/// Most wrappers name bystanders. The culprit's type shares words with the code that panicked.
fn resemblance(wrapper: &Diagnostic, panic: &Panic) -> usize {
    let code = [&panic.function, &panic.location]
        .into_iter()
        .flatten()
        .map(|text| text.to_ascii_lowercase())
        .collect::<String>();
    let kind = wrapper
        .address
        .as_deref()
        .and_then(resource_type)
        .unwrap_or_default();
    kind.split('_')
        .filter(|word| code.contains(word))
        .map(str::len)
        .sum()
}

/// `aws_vpc` of `module.a_b["x"].data.aws_vpc.main[0]`.
pub(super) fn resource_type(address: &str) -> Option<&str> {
    let path = ascii_pattern!(r"^(?:module\.[^.\[]+(?:\[[^\]]*\])?\.)*(?:data\.|ephemeral\.)?")
        .find(address)?;
    address[path.end()..]
        .split('.')
        .next()
        .filter(|kind| kind.contains('_'))
}

/// One error on many resources is one entry. The same error pasted twice counts once for each resource.
fn grouped(diagnostics: Vec<Diagnostic>) -> Vec<ReportedError> {
    let mut errors: Vec<ReportedError> = Vec::new();
    let mut positions: HashMap<String, usize> = HashMap::new();
    let mut seen = HashSet::new();
    for diagnostic in diagnostics {
        let key = likeness(&diagnostic);
        let known = positions.get(&key).copied().or_else(|| {
            errors
                .iter()
                .position(|error| is_excerpt(&diagnostic, &error.diagnostic))
        });
        if known.is_none() && errors.len() >= MOST_ERRORS {
            continue;
        }
        let position = known.unwrap_or(errors.len());
        positions.insert(key, position);
        let address = diagnostic.address.clone();
        match errors.get_mut(position) {
            None => errors.push(ReportedError {
                diagnostic,
                ..ReportedError::default()
            }),
            Some(error)
                if fullness(&diagnostic) > fullness(&error.diagnostic)
                    && error.addresses.is_empty() =>
            {
                error.diagnostic = diagnostic
            }
            Some(_) => {}
        }
        let error = &mut errors[position];
        match address {
            Some(address) if seen.insert((position, address.clone())) => {
                error.addresses.push(address)
            }
            Some(_) => {}
            None => error.count += 1,
        }
    }
    for error in &mut errors {
        if !error.addresses.is_empty() {
            error.count = error.addresses.len();
        }
    }
    errors
}

/// The message less what differs between resources: their names, and ids.
fn likeness(diagnostic: &Diagnostic) -> String {
    let mut message = format!("{} {}", diagnostic.summary, diagnostic.detail);
    if let Some(address) = &diagnostic.address {
        message = message.replace(address, "");
        let name = address
            .split('[')
            .next()
            .unwrap_or_default()
            .rsplit('.')
            .next()
            .unwrap_or_default();
        for [before, after] in [['/', '/'], ['"', '"'], ['(', ')']] {
            message = message.replace(&format!("{before}{name}{after}"), "");
        }
    }
    ascii_pattern!(
        r#"[\s\\]+|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b[a-z]+-[0-9a-f]{8,}\b"#
    )
    .replace_all(&message, "")
    .into_owned()
}

/// People quote an error's first line in one place and all of it in another.
fn is_excerpt(one: &Diagnostic, other: &Diagnostic) -> bool {
    let bare =
        |diagnostic: &Diagnostic| diagnostic.detail.is_empty() && diagnostic.address.is_none();
    let opens = |part: &Diagnostic, whole: &Diagnostic| {
        let words = part.summary.trim_end_matches(['.', '…', ' ']);
        bare(part)
            && whole.summary.starts_with(words)
            && (whole.summary == part.summary
                || !bare(whole)
                || words.len() + 1 < part.summary.len())
    };
    opens(one, other) || opens(other, one)
}

fn fullness(diagnostic: &Diagnostic) -> (bool, bool, usize) {
    (
        diagnostic.address.is_some(),
        diagnostic.file.is_some(),
        diagnostic.detail.len(),
    )
}

/// A debug log cut before the engine printed its errors still echoes them.
fn logged(document: &Document) -> Vec<Diagnostic> {
    let echoes = document
        .lines
        .iter()
        .filter(|line| line.text.contains("] vertex \""))
        .filter_map(|line| {
            let echo = ascii_pattern!(r#"^vertex "(.+?)(?: \(\w+\))?" error: (.+)"#)
                .captures(LogEntry::of(line.text)?.message)?;
            Some(Diagnostic {
                address: Some(echo[1].to_owned()),
                summary: echo[2].to_owned(),
                ..Diagnostic::default()
            })
        });
    echoes.take(MOST_ERRORS).collect()
}

/// People trim the `Error: ` off. What remains is known by its verb, or by the source that it quotes.
fn unlabelled(document: &mut Document) -> Vec<Diagnostic> {
    let worded = ascii_pattern!(
        r"^\s*(?:[\w.\[\]-]+_[\w.\[\]-]+: (?:\[?ERROR|[Ee]rror|[Ff]ailed|[Uu]nable|unexpected)\b|[Ee]rror [A-Za-z/]+ing\b.*: \S|(?:creating|reading|updating|deleting|waiting for) [A-Z].*\): \S|googleapi: Error \d|Provider produced (?:inconsistent|invalid) \w+(?: \w+){0,2}\s*$)"
    );
    let located = |line: usize| {
        let next = document.lines[line + 1..]
            .iter()
            .take(3)
            .find(|line| !line.is_blank());
        next.is_some_and(|next| {
            ascii_pattern!(r"^\s*(?:with \S+,\s*$|on \S+\.tf line \d+)").is_match(next.text)
        })
    };
    let is_summary = |(index, line): &(usize, &Line)| {
        worded.is_match(line.text)
            || (!line.is_blank() && !line.text.trim_end().ends_with([':', ',']) && located(*index))
    };
    let Some((start, _)) = (document.unclaimed())
        .filter(|(index, _)| !document.is_hoped_for(*index))
        .find(is_summary)
    else {
        return Vec::new();
    };
    let summary = format!("Error: {}", document.lines[start].text.trim());
    let mut lines: Vec<Line> = document.lines[start..].iter().take(100).copied().collect();
    lines[0].text = &summary;
    let mut length = None;
    let printed = scan(&lines, |claimed| length = length.or(Some(claimed.end)));
    document.claim(start..start + length.unwrap_or(1), Role::Error);
    printed.diagnostics
}

/// The inside of a frame with no first line, or a few lines given as the error's own text.
fn excerpt(document: &mut Document) -> Option<Diagnostic> {
    let is_excerpt = |lines: &Range<usize>| {
        let texts = || {
            document.lines[lines.clone()]
                .iter()
                .filter(|it| !it.is_blank())
                .map(|it| it.text)
        };
        let is_framed = texts().all(|it| it.trim_start().starts_with(['│', '╵']))
            && !texts().any(|it| it.contains("Warning: "));
        let is_given_as_error = document
            .section_at(lines.start)
            .heading
            .to_lowercase()
            .contains("error")
            && texts().count() <= 8
            && texts().any(|it| {
                ascii_pattern!(
                r"(?i)\b(?:error|failed|invalid|cannot|unable|exception|denied|not found)\b.*: \S"
            )
            .is_match(it)
            })
            && !texts().any(|it| it.contains(" = ") || it.ends_with('{'));
        !document.is_hoped_for(lines.start)
            && lines
                .clone()
                .all(|it| matches!(document.roles[it], Role::Unclaimed | Role::Error))
            && texts()
                .map(|it| it.split_whitespace().count())
                .sum::<usize>()
                >= 6
            && (is_framed || is_given_as_error)
    };
    let lines = document
        .fences
        .iter()
        .map(|it| it.lines.clone())
        .find(is_excerpt)?;
    let mut texts = document.lines[lines.clone()]
        .iter()
        .map(|it| it.text.trim().trim_start_matches(['│', '╵']).trim())
        .filter(|it| !it.is_empty());
    let found = Diagnostic {
        summary: texts.next()?.to_owned(),
        detail: texts.take(100).join("\n"),
        ..Diagnostic::default()
    };
    document.claim(lines, Role::Error);
    Some(found)
}

/// For a report with no error on a line of its own: `it stops with "Error: …" every time`.
pub(super) fn within_sentences(document: &Document, prose: &Prose) -> Vec<ReportedError> {
    let quoted = ascii_pattern!(
        r#"`((?:Error|panic): [^`]+)`|["“]((?:Error|panic): [^"”]+)["”]|[\s:]((?:Error|panic): \S.*|Error (?:parsing|loading) \S+: .*)"#
    );
    let unlabelled = ascii_pattern!(
        r#"(?i)\b(?:error|fails with|errors with)(?: message)?:? +[`"“]((?:[^`"”\s]+ +){3}[^`"”]+)[`"”]"#
    );
    let seen = (prose.remarks.iter()).filter(|it| !document.is_hoped_for(it.line));
    let found = seen.filter_map(|remark| {
        if let Some(words) = unlabelled
            .captures(remark.text)
            .filter(|_| !quoted.is_match(remark.text))
        {
            return Some(read_printed(&format!("Error: {}", &words[1])));
        }
        let error = quoted
            .captures(remark.text)?
            .iter()
            .skip(1)
            .flatten()
            .next()?
            .as_str();
        let error = ascii_pattern!(r" and (?:nothing|then|I|i|we|it)\b")
            .split(error)
            .next()?;
        Some(read_printed(error))
    });
    let (mut errors, mut diagnostics) = (Vec::new(), Vec::new());
    for printed in found.take(MOST_ERRORS) {
        errors.extend(
            printed
                .panics
                .into_iter()
                .map(|panic| from_panic(panic, &[])),
        );
        diagnostics.extend(printed.diagnostics);
    }
    errors.extend(grouped(diagnostics));
    errors
}
