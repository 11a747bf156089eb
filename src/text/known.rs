//! Secrets that are known by their value, whatever they look like.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::redact::redact;

/// Anything shorter would be found in ordinary words.
const SHORTEST: usize = 4;

#[derive(Clone, Debug, Default)]
pub(crate) struct Redactor {
    secrets: BTreeSet<String>,
    /// Longer names that hold a secret by chance. A gap in one would give the secret away.
    public: BTreeSet<String>,
}

fn is_in_a_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

impl Redactor {
    pub(crate) fn add(&mut self, secret: &str) {
        if secret.len() >= SHORTEST {
            self.secrets.insert(secret.to_owned());
        }
    }

    pub(crate) fn extend(&mut self, other: &Self) {
        self.secrets.extend(other.secrets.iter().cloned());
        self.public.extend(other.public.iter().cloned());
    }

    /// Leaves the longer words of a source file alone, once its secrets have been added.
    pub(crate) fn spare_words_of(&mut self, source: &str) {
        let present = self
            .secrets
            .iter()
            .filter(|it| source.contains(*it))
            .collect_vec();
        let words = source.split(|c| !is_in_a_word(c));
        let holding = words.filter(|word| present.iter().any(|it| word.contains(*it)));
        let public = holding
            .filter(|it| !self.secrets.contains(*it))
            .map(str::to_owned);
        self.public.extend(public.collect_vec());
    }

    /// Removes the known values, and then whatever has the shape of a secret.
    pub(crate) fn redact(&self, text: &str) -> String {
        let present = self.secrets.iter().filter(|secret| text.contains(*secret));
        let longest_first = present.sorted_by_key(|secret| std::cmp::Reverse(secret.len()));
        redact(&longest_first.fold(text.to_owned(), |text, it| self.without(&text, it))).0
    }

    fn without(&self, text: &str, secret: &str) -> String {
        let (mut clean, mut done) = (String::new(), 0);
        for (start, _) in text.match_indices(secret) {
            let end = start + secret.len();
            let is_public = |word: &String| {
                let mut starts = word
                    .match_indices(secret)
                    .filter_map(|(it, _)| start.checked_sub(it));
                starts.any(|it| text.get(it..).is_some_and(|it| it.starts_with(word)))
            };
            if !self.public.iter().any(is_public) {
                clean.extend([&text[done..start], "(sensitive value)"]);
                done = end;
            }
        }
        clean + &text[done..]
    }
}
