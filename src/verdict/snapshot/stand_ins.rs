//! Gives each word that is not public a stand-in of its shape, the same one throughout.
//!
//! Stand-ins are drawn at random, and the table that leads to them is never written.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::net::Ipv4Addr;
use std::ops::Range;

use aho_corasick::AhoCorasick;
use base64::prelude::{BASE64_STANDARD, Engine as _};
use itertools::Itertools;

use crate::text::pattern;
use crate::text::redact::find_secrets;
use crate::text::words::{self, WordKind, decoded};

/// With no vowels, so that a stand-in is never a word of a message.
const LETTERS: &str = "bcdfghjklmnpqrstvwxz";
const HEX_LETTERS: &str = "bcdf";
const MARKS: &str = "!#$%^&~?";
/// Any provider holds every word that is this short.
const LONGEST_COMMON: usize = 2;
const MOST_DRAWS: usize = 32;

pub(super) struct StandIns<'a> {
    pub(super) of_repository: &'a HashSet<String>,
    pub(super) of_providers: &'a HashSet<String>,
    /// Whole sensitive values, which lose all their words wherever they turn up.
    pub(super) secrets: Option<AhoCorasick>,
    drawn: HashMap<String, String>,
    /// Each with whether it stands for a part of a sensitive value.
    pub(super) used: BTreeMap<String, bool>,
    /// As they are written, the words that would have stayed if a provider held them.
    pub(super) candidates: BTreeSet<String>,
    random: fastrand::Rng,
}

/// Tells whether a word lies in one of some spans.
struct Spans(Vec<Range<usize>>);

impl Spans {
    fn new(spans: impl IntoIterator<Item = Range<usize>>) -> Self {
        let sorted = spans.into_iter().sorted_by_key(|it| it.start);
        let merged = sorted.coalesce(|one, next| match next.start < one.end {
            true => Ok(one.start..one.end.max(next.end)),
            false => Err((one, next)),
        });
        Self(merged.collect())
    }

    fn touch(&self, word: &Range<usize>) -> bool {
        let next = self.0.partition_point(|it| it.end <= word.start);
        self.0.get(next).is_some_and(|it| it.start < word.end)
    }
}

impl<'a> StandIns<'a> {
    pub(super) fn new(
        of_repository: &'a HashSet<String>,
        of_providers: &'a HashSet<String>,
    ) -> Self {
        Self {
            of_repository,
            of_providers,
            secrets: None,
            drawn: HashMap::new(),
            used: BTreeMap::new(),
            candidates: BTreeSet::new(),
            random: fastrand::Rng::new(),
        }
    }

    pub(super) fn mask(&mut self, text: &str, is_sensitive: bool) -> String {
        if let Some(inner) =
            decoded(text).filter(|_| !self.of_repository.contains(&text.to_lowercase()))
        {
            let is_a_secret = self.secrets.as_ref().is_some_and(|it| it.is_match(text));
            return BASE64_STANDARD.encode(self.mask(&inner, is_sensitive || is_a_secret));
        }
        let stands_alone = |span: &Range<usize>| {
            !text[..span.start].ends_with(char::is_alphanumeric)
                && !text[span.end..].starts_with(char::is_alphanumeric)
                || span.len() >= 8
        };
        let known = self.secrets.iter().flat_map(|it| it.find_iter(text));
        let known = known.map(|it| it.range()).filter(stands_alone);
        let whole = is_sensitive.then_some(0..text.len());
        let secret = Spans::new(known.chain(find_secrets(text)).chain(whole));
        // What decodes or parses a sensitive value needs its keys, and the start of an ARN or a URL.
        let frames = pattern!(
            r#""[\w.-]+"\s*:|(?m)^[ \t-]*[\w.-]+:\s|\barn:aws[\w-]*:[\w-]+:[\w-]*:|\b[a-z]+://|:\s*(?:true|false|null)\b"#
        );
        let frames = Spans::new(
            secret
                .0
                .first()
                .into_iter()
                .flat_map(|_| frames.find_iter(text))
                .map(|it| it.range()),
        );
        // A person's name may well be a word of some provider's.
        let people = pattern!(r"[\w.+-]+@");
        let people = Spans::new(
            text.find('@')
                .into_iter()
                .flat_map(|_| people.find_iter(text))
                .map(|it| it.range()),
        );
        words::replace(text, |span, kind| {
            let (word, is_secret) = (
                &text[span.clone()],
                secret.touch(&span) && !frames.touch(&span),
            );
            let key = word.to_lowercase();
            if !is_secret {
                let is_a_name = people.touch(&span);
                let is_providers = key.len() <= LONGEST_COMMON || self.of_providers.contains(&key);
                if kind == WordKind::Time
                    || self.of_repository.contains(&key)
                    || (is_providers && !is_a_name)
                {
                    return None;
                }
                self.candidates
                    .extend((!is_a_name).then(|| word.to_owned()));
            }
            let stand_in = self.of(key, kind);
            *self.used.entry(stand_in.clone()).or_default() |= is_secret;
            Some(match kind {
                WordKind::Address => stand_in,
                _ => in_case_of(word, &stand_in),
            })
        })
    }

    fn of(&mut self, word: String, kind: WordKind) -> String {
        if let Some(known) = self.drawn.get(&word) {
            return known.clone();
        }
        let mut stand_in = String::new();
        for _ in 0..MOST_DRAWS {
            stand_in = match kind {
                WordKind::Address => self.address_like(&word),
                WordKind::Time => pattern!(r"^\d{4}-\d\d-\d\d")
                    .replace(&word, self.day())
                    .into_owned(),
                WordKind::Plain => self.word_like(&word),
            };
            let is_taken = self.used.contains_key(&stand_in)
                || self.of_repository.contains(&stand_in)
                || self.of_providers.contains(&stand_in);
            if stand_in != word && !is_taken {
                break;
            }
        }
        self.drawn.insert(word, stand_in.clone());
        stand_in
    }

    fn word_like(&mut self, word: &str) -> String {
        let is_hex = word.len() >= 4 && word.chars().all(|it| it.is_ascii_hexdigit());
        // An IPv6 network must still end in zeros.
        let zeros = if is_hex && word.len() == 4 && word.ends_with("00") {
            2
        } else {
            word.len()
        };
        let like = |(index, it): (usize, char)| {
            let alphabet = match it {
                _ if index >= zeros => return it,
                _ if it.is_numeric() && index == 0 => "123456789",
                _ if it.is_numeric() => "0123456789",
                _ if it.is_alphabetic() && is_hex => HEX_LETTERS,
                _ if it.is_alphabetic() => LETTERS,
                _ if MARKS.contains(it) => MARKS,
                _ => return it,
            };
            char::from(alphabet.as_bytes()[self.random.usize(..alphabet.len())])
        };
        word.chars().enumerate().map(like).collect()
    }

    /// A network stays one, of the same size.
    fn address_like(&mut self, word: &str) -> String {
        let bits = word
            .split_once('/')
            .and_then(|(_, it)| it.parse::<u32>().ok());
        let network = u32::MAX.checked_shl(32_u32.saturating_sub(bits.unwrap_or(32)));
        let address = Ipv4Addr::from(self.random.u32(11 << 24..127 << 24) & network.unwrap_or(0));
        bits.map_or(address.to_string(), |it| format!("{address}/{it}"))
    }

    fn day(&mut self) -> String {
        let random = &mut self.random;
        format!(
            "{}-{:02}-{:02}",
            random.u32(2000..2100),
            random.u32(1..=12),
            random.u32(1..=28)
        )
    }
}

fn in_case_of(word: &str, stand_in: &str) -> String {
    let pairs = word.chars().zip(stand_in.chars());
    pairs
        .map(|(own, it)| {
            if own.is_uppercase() {
                it.to_ascii_uppercase()
            } else {
                it
            }
        })
        .collect()
}
