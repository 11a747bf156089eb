//! The words of a text, as a snapshot keeps or replaces them.

use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine as _};

use super::pattern::pattern;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum WordKind {
    Plain,
    /// An IPv4 address or network. Its numbers are common one by one, and telling together.
    Address,
    Time,
}

/// Escapes such as `\n` are no part of any. A run of short pieces, as in `1.2.3` or `a!b`, is one.
pub(crate) fn spans(text: &str) -> impl Iterator<Item = (Range<usize>, WordKind)> {
    let word = pattern!(
        r#"(?x) \\(?:u[0-9a-fA-F]{4}|[nrt"\\/])
        | [\p{L}\p{N}]+ (?:[!\#$%^&~?]+[\p{L}\p{N}]+)*"#
    );
    let longer = pattern!(
        r"(?x-u) ^(?: (\d{4}-\d\d-\d\d (?:[T\x20]\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)? (?:Z|[+-]\d\d:?\d\d)?)?)
        | (\d{1,3}(?:\.\d{1,3}){3} (?:/\d{1,2})?)
        | [[:alnum:]]{1,2} (?:[-:.][[:alnum:]]{1,2}){2,} )\b"
    );
    let mut start = 0;
    std::iter::from_fn(move || {
        loop {
            let found = word.find_at(text, start)?;
            start = found.end();
            if found.as_str().starts_with('\\') {
                continue;
            }
            let may_go_on = found.len() <= 4 && text[start..].starts_with(['-', ':', '.']);
            let Some(parts) = may_go_on
                .then(|| longer.captures(&text[found.start()..]))
                .flatten()
            else {
                return Some((found.range(), WordKind::Plain));
            };
            start = found.start() + parts[0].len();
            let kind = match (parts.get(1), parts.get(2)) {
                (Some(_), _) => WordKind::Time,
                (_, Some(_)) => WordKind::Address,
                _ => WordKind::Plain,
            };
            return Some((found.start()..start, kind));
        }
    })
}

/// In lower case, since a word is the same one in any.
pub(crate) fn words(text: &str) -> impl Iterator<Item = String> {
    spans(text).map(|(it, _)| text[it].to_lowercase())
}

/// The text behind base64, if that is what it is.
pub(crate) fn decoded(text: &str) -> Option<String> {
    let bytes = BASE64_STANDARD
        .decode(text)
        .ok()
        .filter(|_| text.len() >= 12)?;
    let inner = String::from_utf8(bytes).ok()?;
    (!inner.contains(|it: char| it.is_control() && !it.is_whitespace())).then_some(inner)
}

/// `new` gives what takes a word's place, if anything does.
pub(crate) fn replace(
    text: &str,
    mut new: impl FnMut(Range<usize>, WordKind) -> Option<String>,
) -> String {
    let (mut replaced, mut done) = (String::new(), 0);
    for (span, kind) in spans(text) {
        if let Some(word) = new(span.clone(), kind) {
            replaced.extend([&text[done..span.start], &word]);
            done = span.end;
        }
    }
    replaced + &text[done..]
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn what_tells_only_as_a_whole_is_one_word() {
        for (text, expected) in [
            (
                "arn:aws:sns:eu-west-1:123456789012:Team_a",
                "arn aws sns eu west 1 123456789012 team a",
            ),
            (r#"{\"Host\":\n\"10.2.3.4\"}"#, "host 10.2.3.4"),
            (
                "10.0.0.0/16 at 2024-05-01T12:00:00Z",
                "10.0.0.0/16 at 2024-05-01t12:00:00z",
            ),
            ("a!b#c 0a:1b:2c é1", "a!b#c 0a:1b:2c é1"),
        ] {
            assert_eq!(words(text).join(" "), expected);
        }
    }
}
