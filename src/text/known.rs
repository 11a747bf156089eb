//! Secrets that are known by their value, whatever they look like.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::redact::redact;

/// Anything shorter would be found in ordinary words.
const SHORTEST: usize = 4;

#[derive(Clone, Debug, Default)]
pub(crate) struct Redactor(BTreeSet<String>);

impl Redactor {
    pub(crate) fn add(&mut self, secret: &str) {
        if secret.len() >= SHORTEST {
            self.0.insert(secret.to_owned());
        }
    }

    /// Removes the known values, and then whatever has the shape of a secret.
    pub(crate) fn redact(&self, text: &str) -> String {
        let present = self.0.iter().filter(|secret| text.contains(*secret));
        let longest_first = present.sorted_by_key(|secret| std::cmp::Reverse(secret.len()));
        let hide = |text: String, secret: &String| text.replace(secret, "(sensitive value)");
        redact(&longest_first.fold(text.to_owned(), hide)).0
    }
}
