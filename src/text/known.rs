//! Secrets that are known by their value, whatever they look like.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;
use std::sync::OnceLock;

use aho_corasick::{AhoCorasick, MatchKind};
use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine as _};
use itertools::Itertools;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::redact::redact;
use super::words;

/// Anything shorter would be found in ordinary words.
const SHORTEST: usize = 4;
const IN_A_URL: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~');

#[derive(Clone, Debug, Default)]
pub(crate) struct Redactor {
    secrets: BTreeSet<String>,
    /// The words of the sources. A gap in one that holds a secret by chance would give the secret away.
    public: HashSet<String>,
    /// Roots' folders and blocks' addresses, which are spared for the same reason.
    names: BTreeSet<String>,
    /// The words of snapshots that are not the real ones, in lower case.
    stand_ins: HashSet<String>,
    /// With the names that it finds something in.
    finder: OnceLock<Option<(AhoCorasick, Vec<String>)>>,
}

fn is_in_a_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Whether `text` has `name` around `span`.
fn is_part_of(name: &str, text: &str, span: &Range<usize>) -> bool {
    let mut places = name.match_indices(&text[span.clone()]);
    name.len() > span.len()
        && places.any(|(at, _)| {
            text[..span.start].ends_with(&name[..at]) && text[span.start..].starts_with(&name[at..])
        })
}

/// Whether a text that holds it cannot do so by chance, as one that holds `postgres` can.
pub(crate) fn is_distinctive(secret: &str) -> bool {
    let kinds: [fn(char) -> bool; 3] = [char::is_lowercase, char::is_uppercase, char::is_numeric];
    let used = kinds.into_iter().filter(|it| secret.contains(*it)).count();
    secret.len() >= 20 || secret.len() >= 8 && used > 1
}

/// As it is, in either case, and as JSON, a URL, hex and base64 write it.
fn spellings(secret: &str) -> Vec<String> {
    let json = serde_json::Value::from(secret).to_string();
    let mut spellings = vec![
        secret.to_owned(),
        json[1..json.len() - 1].to_owned(),
        utf8_percent_encode(secret, IN_A_URL).to_string(),
        url::form_urlencoded::byte_serialize(secret.as_bytes()).collect(),
        hex::encode(secret),
        BASE64_STANDARD_NO_PAD.encode(secret),
    ];
    if is_distinctive(secret) {
        spellings.extend([secret.to_uppercase(), secret.to_lowercase()]);
    }
    // Inside longer base64, it starts at one of three places in a group.
    for skipped in (0..3).filter(|_| secret.len() >= 8) {
        let groups = secret.as_bytes()[skipped..].as_chunks::<3>().0;
        spellings.push(BASE64_STANDARD_NO_PAD.encode(groups.as_flattened()));
    }
    spellings
}

impl Redactor {
    pub(crate) fn add(&mut self, secret: &str) {
        if secret.len() >= SHORTEST
            && !["true", "false", "null"].contains(&secret)
            && self.secrets.insert(secret.to_owned())
        {
            self.finder.take();
        }
    }

    pub(crate) fn extend(&mut self, other: Self) {
        other.secrets().for_each(|it| self.add(it));
        self.public.extend(other.public);
        self.spare_names(other.names);
        self.stand_ins.extend(other.stand_ins);
    }

    /// A shorter one is as likely to be meant as it stands.
    pub(crate) fn add_stand_ins(&mut self, words: impl Iterator<Item = String>) {
        self.stand_ins.extend(words.filter(|it| it.len() > 2));
    }

    pub(crate) fn secrets(&self) -> impl Iterator<Item = &str> {
        self.secrets.iter().map(String::as_str)
    }

    pub(crate) fn spare_words_of(&mut self, source: &str) {
        let words = source.split(|c| !is_in_a_word(c));
        for word in words.filter(|it| it.len() > SHORTEST) {
            if !self.public.contains(word) {
                self.public.insert(word.to_owned());
            }
        }
    }

    pub(crate) fn spare_names(&mut self, names: impl IntoIterator<Item = String>) {
        let known = self.names.len();
        self.names.extend(names);
        if self.names.len() > known {
            self.finder.take();
        }
    }

    /// Removes the known values, and then whatever has the shape of a secret.
    pub(crate) fn redact(&self, text: &str) -> String {
        let finder = self.finder.get_or_init(|| {
            let finder = AhoCorasick::builder()
                .match_kind(MatchKind::Standard)
                .build(self.secrets().flat_map(spellings).unique())
                .ok()?;
            let names = self.names.iter().filter(|it| finder.is_match(*it));
            let names = names.cloned().collect();
            Some((finder, names))
        });
        let Some((finder, names)) = finder else {
            return "(sensitive value)".to_owned();
        };
        let found = finder.find_overlapping_iter(text).map(|it| it.range());
        let found = found.filter(|it| {
            !self.is_public(text, it.start, it.end)
                && !names.iter().any(|name| is_part_of(name, text, it))
        });
        let (mut clean, mut done) = (String::new(), 0);
        for span in found.sorted_by_key(|it| it.start) {
            if span.start >= done {
                clean.extend([&text[done..span.start], "(sensitive value)"]);
            }
            done = done.max(span.end);
        }
        let clean = redact(&(clean + &text[done..]));
        if self.stand_ins.is_empty() {
            return clean;
        }
        words::replace(&clean, |span, _| {
            (self.stand_ins.contains(&clean[span].to_lowercase())).then(|| "(unknown)".to_owned())
        })
    }

    /// Whether this part of the text is only a piece of one of the sources' words.
    fn is_public(&self, text: &str, start: usize, end: usize) -> bool {
        let before = text[..start].trim_end_matches(is_in_a_word);
        let after = text[end..].trim_start_matches(is_in_a_word);
        let word = &text[before.len()..text.len() - after.len()];
        !is_distinctive(&text[start..end])
            && !self.secrets.contains(word)
            && self.public.contains(word)
    }
}

#[cfg(test)]
mod tests {
    use base64::prelude::BASE64_STANDARD;

    use super::*;

    fn shown(secrets: &[&str], source: &str, text: &str) -> String {
        let mut redactor = Redactor::default();
        secrets.iter().for_each(|it| redactor.add(it));
        redactor.spare_words_of(source);
        redactor.redact(text).replace("(sensitive value)", "*")
    }

    #[test]
    fn an_encoding_does_not_disguise_a_secret() {
        let secret = "Vq8 \"m/Tz4Lw90";
        assert_eq!(shown(&[secret], "", r#"Vq8 \"m/Tz4Lw90"#), "*");
        assert_eq!(shown(&[secret], "", "Vq8%20%22m%2FTz4Lw90"), "*");
        assert_eq!(shown(&[secret], "", &hex::encode(secret)), "*");
        for user in ["a:", "ab:", "abc:"] {
            let hidden = shown(
                &[secret],
                "",
                &BASE64_STANDARD.encode(format!("{user}{secret}")),
            );
            assert!(hidden.contains('*') && hidden.len() < 14, "{hidden}");
        }
    }

    #[test]
    fn secrets_that_overlap_leave_no_rest() {
        assert_eq!(shown(&["abcdef", "defghi"], "", "(abcdefghi)"), "(*)");
    }

    #[test]
    fn only_a_plain_word_is_in_a_longer_one_by_chance() {
        let text = "postgres_main user_Vq81mTz4";
        assert_eq!(
            shown(&["postgres", "Vq81mTz4"], text, text),
            "postgres_main user_*"
        );
    }
}
