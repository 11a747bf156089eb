//! Follows each unknown through a term, to what is done with it.

use std::collections::BTreeSet;

use super::Term;
use super::store::{Operation, Source, Terms};
use super::uses::{Use, Uses, Words};

/// Functions that move values about and never look at them.
const CARRIERS: &str = "abspath base64encode concat element flatten format formatlist join \
    jsonencode md5 merge one sensitive sha1 sha256 sha512 toset tostring values yamlencode zipmap";

pub(super) fn is_carrier(function: &str) -> bool {
    function.starts_with("data.") || CARRIERS.split_whitespace().any(|it| it == function)
}

impl Terms {
    pub(crate) fn uses(&self, term: Term) -> Uses {
        if let Some(known) = self.uses.borrow().get(&term) {
            return known.clone();
        }
        let found = self.find_uses(term);
        self.uses.borrow_mut().insert(term, found.clone());
        found
    }

    fn all(&self, terms: &[Term], of: fn(&Self, Term) -> Uses) -> Uses {
        (terms.iter()).fold(Uses::default(), |all, it| all.and(&of(self, *it)))
    }

    pub(crate) fn inspection(&self, term: Term) -> Uses {
        self.uses(term).inspected(Words::Read)
    }

    fn find_uses(&self, term: Term) -> Uses {
        let parts = self.parts(term);
        let itself = || Use {
            carried: [term].into(),
            words: Words::PassedOn,
            ..Use::default()
        };
        match self.operation(term) {
            // Another value of a variable may do away with the need for a placeholder.
            Operation::Unknown(Source::Placeholder) => {
                let mut inside = self.beneath(parts[0]);
                inside.0.retain(|it, _| self.is_input(*it));
                Uses::of(term, itself()).and(&inside.uncarried(|_| true))
            }
            Operation::Unknown(_) => Uses::of(term, itself()),
            Operation::Index | Operation::Element => match self.whole(term) {
                Some(unknown) => {
                    let rest = self.uses(unknown).uncarried(|_| true);
                    Uses::of(unknown, itself()).and(&rest)
                }
                None => self.uses(parts[0]),
            },
            Operation::Conditional => {
                let branches = self.all(&parts[1..], Self::uses);
                branches.and(&self.condition(parts[0]))
            }
            Operation::Pick => self.choice(&parts).and(&self.uses(parts[2])),
            Operation::For => {
                let values = self.all(&parts[1..3], Self::uses);
                values.and(&self.repetition(&parts))
            }
            Operation::File => self.path(parts[0]),
            Operation::Call(name) => self.uses_in_call(name, &parts),
            Operation::Opaque => self.beneath(term).inspected(Words::Read),
            _ => self.all(&parts, Self::uses),
        }
    }

    /// The uses of an opaque term's parts. Those further down go first, to keep the stack shallow.
    fn beneath(&self, opaque: Term) -> Uses {
        let (mut waiting, mut below) = (self.parts(opaque).to_vec(), BTreeSet::new());
        while let Some(term) = waiting.pop() {
            if !self.uses.borrow().contains_key(&term) && below.insert(term) {
                waiting.extend(self.parts(term).iter());
            }
        }
        // A term's parts are older than it is.
        below.into_iter().for_each(|it| drop(self.uses(it)));
        self.all(&self.parts(opaque), Self::uses)
    }

    fn is_input(&self, term: Term) -> bool {
        matches!(
            self.source(term),
            Some(Source::Variable | Source::Workspace)
        )
    }

    /// The unknown that a term is a part of.
    fn whole(&self, term: Term) -> Option<Term> {
        match self.operation(term) {
            Operation::Unknown(_) => Some(term),
            Operation::Index | Operation::Element => self.whole(self.parts(term)[0]),
            _ => None,
        }
    }

    fn uses_in_call(&self, name: &str, arguments: &[Term]) -> Uses {
        match (name, arguments) {
            ("&&" | "||" | "!", _) => self.all(arguments, Self::condition),
            ("==" | "!=", &[one, other]) => {
                let is_written = |it: Term| self.literal(it).is_some() || self.is_unset(it);
                let (value, written) = if is_written(one) {
                    (other, one)
                } else {
                    (one, other)
                };
                match self.literal(written) {
                    Some(text) if self.is_input(value) => Uses::compared(value, [text.to_owned()]),
                    // What an account gives is taken to be neither null nor empty.
                    Some("") => self.uses(value).uncarried(|_| true),
                    None if self.is_unset(written)
                        && self.source(value) == Some(Source::Variable) =>
                    {
                        Uses::of(
                            value,
                            Use {
                                may_be_null: true,
                                ..Use::default()
                            },
                        )
                    }
                    None if self.is_unset(written) => self.presence(value),
                    _ => self.all(arguments, Self::inspection),
                }
            }
            ("contains", &[list, value]) => self.among(value, list),
            _ if is_carrier(name) => self.all(arguments, Self::uses),
            ("length", &[keys]) if matches!(self.operation(keys), Operation::Call(it) if it == "keys") => {
                self.uses_in_call(name, &self.parts(keys))
            }
            ("can" | "length", _) => self.all(arguments, Self::uses).inspected(Words::Unused),
            (
                "coalesce" | "coalescelist" | "compact" | "lower" | "upper" | "tolist" | "tomap"
                | "trimspace",
                _,
            ) => self.all(arguments, Self::uses).inspected(Words::PassedOn),
            _ => self.all(arguments, Self::inspection),
        }
    }

    fn among(&self, value: Term, list: Term) -> Uses {
        match self.literals(list).filter(|_| self.is_input(value)) {
            Some(values) => Uses::compared(value, values),
            None => self.all(&[value, list], Self::inspection),
        }
    }

    pub(crate) fn condition(&self, term: Term) -> Uses {
        if self.is_input(term) {
            return Uses::compared(term, [true, false].map(|it| it.to_string()));
        }
        self.inspection(term)
    }

    /// What decides which element the parts of a pick give.
    pub(super) fn choice(&self, parts: &[Term]) -> Uses {
        self.among(parts[0], parts[1])
    }

    /// What decides how many elements the parts of a loop give.
    pub(super) fn repetition(&self, parts: &[Term]) -> Uses {
        self.inspection(parts[0]).and(&self.condition(parts[3]))
    }

    /// What decides which file a path leads to.
    pub(super) fn path(&self, path: Term) -> Uses {
        let pieces = self.pieces(path);
        let mut found = Uses::default();
        for (index, piece) in pieces.iter().enumerate() {
            let text = |at: Option<usize>| self.literal(*pieces.get(at?)?);
            let [before, after] = [text(index.checked_sub(1)), text(Some(index + 1))];
            let is_last = index + 1 + usize::from(after.is_some()) == pieces.len();
            let before = before.filter(|it| index == 1 || it.contains('/'));
            found = found.and(&match before.filter(|_| is_last && self.is_input(*piece)) {
                Some(before) => {
                    let around = [before, after.unwrap_or_default()].map(str::to_owned);
                    let paths = [around].into();
                    let it = Use {
                        paths,
                        ..Use::default()
                    };
                    Uses::of(*piece, it)
                }
                None => self.inspection(*piece),
            });
        }
        found
    }

    /// What decides whether it has a value at all.
    pub(super) fn presence(&self, term: Term) -> Uses {
        if !self.presences.borrow().contains_key(&term) {
            let parts = self.parts(term);
            let found = match self.operation(term) {
                Operation::Conditional => {
                    let branches = self.all(&parts[1..], Self::presence);
                    branches.and(&self.condition(parts[0]))
                }
                Operation::Pick => self.choice(&parts).and(&self.presence(parts[2])),
                Operation::For => self.repetition(&parts),
                Operation::OneOf | Operation::List => self.all(&parts, Self::presence),
                Operation::Try => self.all(&parts, Self::success),
                _ => Uses::default(),
            };
            self.presences.borrow_mut().insert(term, found);
        }
        self.presences.borrow()[&term].clone()
    }

    /// What decides whether `try` takes it.
    pub(super) fn success(&self, arm: Term) -> Uses {
        let mut found = self.uses(arm);
        for (unknown, it) in &mut found.0 {
            // A look-up has the attributes of its schema, but a guess only the keys made up for it.
            let source = self.source(*unknown);
            it.is_inspected |= matches!(source, Some(Source::Variable | Source::Placeholder))
                && it.carried.iter().any(|part| part != unknown);
        }
        found.uncarried(|_| true)
    }
}
