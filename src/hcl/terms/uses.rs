//! What a term does with the unknowns in it.

use std::collections::{BTreeMap, BTreeSet};

use super::Term;

/// Of one unknown.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Use {
    /// The parts of it that end up in the value as they are.
    pub(crate) carried: BTreeSet<Term>,
    /// The values that it is compared with, or that it is the key of.
    pub(crate) compared: BTreeSet<String>,
    /// The text before and after it, in each path that it completes.
    pub(crate) paths: BTreeSet<[String; 2]>,
    /// It is compared with null, which it seldom is.
    pub(crate) may_be_null: bool,
    /// Something else looks at it, so that any two values may give different results.
    pub(crate) is_inspected: bool,
    pub(crate) words: Words,
}

/// What becomes of its words. Any others of the same shape do as well, unless they are read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Words {
    #[default]
    Unused,
    PassedOn,
    Read,
}

impl Use {
    fn turn_words_into(&mut self, words: Words) {
        if self.words == Words::PassedOn {
            self.words = words;
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Uses(pub(crate) BTreeMap<Term, Use>);

impl Uses {
    pub(super) fn of(unknown: Term, it: Use) -> Self {
        Self([(unknown, it)].into())
    }

    pub(super) fn compared(unknown: Term, values: impl IntoIterator<Item = String>) -> Self {
        let compared = values.into_iter().collect();
        Self::of(
            unknown,
            Use {
                compared,
                ..Use::default()
            },
        )
    }

    pub(crate) fn and(mut self, other: &Self) -> Self {
        for (unknown, more) in &other.0 {
            let it = self.0.entry(*unknown).or_default();
            it.carried.extend(&more.carried);
            it.compared.extend(more.compared.iter().cloned());
            it.paths.extend(more.paths.iter().cloned());
            it.is_inspected |= more.is_inspected;
            it.words = it.words.max(more.words);
            it.may_be_null |= more.may_be_null;
        }
        self
    }

    /// Less the carrying of the unknowns that pass the test.
    pub(crate) fn uncarried(mut self, test: impl Fn(Term) -> bool) -> Self {
        self.0.retain(|unknown, it| {
            if test(*unknown) {
                it.carried.clear();
                it.turn_words_into(Words::Unused);
            }
            *it != Use::default()
        });
        self
    }

    /// `words` says what that does with their words.
    pub(super) fn inspected(mut self, words: Words) -> Self {
        for it in self.0.values_mut() {
            it.turn_words_into(words);
            it.is_inspected |= !std::mem::take(&mut it.carried).is_empty();
        }
        self
    }
}
