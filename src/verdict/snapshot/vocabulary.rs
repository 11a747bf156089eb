//! The words that anyone who can open a pull request knows already.

use std::collections::HashSet;

use aho_corasick::AhoCorasick;
use anyhow::Result;

use crate::model::Configuration;
use crate::text::pattern;
use crate::text::words::words;

/// The engine's own, which give a state its structure.
const KEYWORDS: &str = "true false null string number bool list map set object tuple dynamic type value \
    0.0.0.0 0.0.0.0/0 127.0.0.1";
/// A program holds nearly every shorter run of letters by chance.
const SHORTEST_ANYWHERE: usize = 7;
const FEWEST_SIGHTINGS: usize = 3;

pub(crate) fn of_configuration(configuration: &Configuration) -> HashSet<String> {
    let files = configuration.files.iter();
    let texts = files
        .flat_map(|(path, it)| [Some(path), str::from_utf8(it).ok()])
        .flatten();
    let given = configuration.variables.iter();
    let given = given.filter(|(name, _)| !configuration.guessed.contains_key(*name));
    let texts = texts
        .chain(given.map(|(_, it)| it.as_str()))
        .chain([KEYWORDS]);
    texts.flat_map(words).collect()
}

/// Finds out which of some words the programs of providers hold.
pub(crate) struct ProgramSearch {
    words: Vec<String>,
    finder: AhoCorasick,
    sightings: Vec<usize>,
}

impl ProgramSearch {
    /// Only what is formed like a name is looked for.
    pub(crate) fn new(candidates: impl IntoIterator<Item = String>) -> Result<Self> {
        let is_a_name = |it: &String| pattern!(r"^[A-Za-z]{2,40}[0-9]{0,3}$").is_match(it);
        let words: Vec<_> = candidates.into_iter().filter(is_a_name).collect();
        Ok(Self {
            finder: AhoCorasick::new(&words)?,
            sightings: vec![0; words.len()],
            words,
        })
    }

    pub(crate) fn read(&mut self, part: &[u8]) {
        let is_a_break = |at: Option<usize>| {
            at.and_then(|it| part.get(it))
                .is_some_and(|it| b"-_./: ".contains(it))
        };
        for found in self.finder.find_overlapping_iter(part) {
            self.sightings[found.pattern()] += match found.len() {
                SHORTEST_ANYWHERE.. => FEWEST_SIGHTINGS,
                _ => usize::from(
                    is_a_break(found.start().checked_sub(1)) && is_a_break(Some(found.end())),
                ),
            };
        }
    }

    pub(crate) fn held(self) -> HashSet<String> {
        let counted = self.words.into_iter().zip(self.sightings);
        let held = counted.filter(|(_, count)| *count >= FEWEST_SIGHTINGS);
        held.map(|(it, _)| it.to_lowercase()).collect()
    }
}
