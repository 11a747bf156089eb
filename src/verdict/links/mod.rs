//! Which state a root writes, and which other roots it reads.

pub(crate) mod errors;
pub(crate) mod outputs;
mod state;
pub(crate) mod transfers;
mod wiring;

use itertools::Itertools;

pub(crate) use self::state::State;
pub(crate) use self::wiring::{Read, Target, Wiring};

/// Stands in a text for a part that is not known.
const HOLE: &str = "\0";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fit {
    No,
    Maybe,
    Yes,
}

/// Whether two texts are one, once their holes are filled.
fn fit(one: &str, other: &str) -> Fit {
    let [ours, theirs] = [one, other].map(|it| it.split(HOLE).collect_vec());
    let may_fit = match (&ours[..], &theirs[..]) {
        ([_], [_]) if one == other => return Fit::Yes,
        ([whole], [start, middle @ .., end]) | ([start, middle @ .., end], [whole]) => {
            let inside = whole
                .strip_prefix(start)
                .and_then(|it| it.strip_suffix(end));
            let rest = |inside| {
                middle
                    .iter()
                    .try_fold(inside, |rest: &str, it| Some(rest.split_once(it)?.1))
            };
            inside.and_then(rest).is_some()
        }
        ([start, .., end], [other_start, .., other_end]) => {
            (start.starts_with(other_start) || other_start.starts_with(start))
                && (end.ends_with(other_end) || other_end.ends_with(end))
        }
        _ => false,
    };
    if may_fit { Fit::Maybe } else { Fit::No }
}

/// The root that a block reads, among all of the repository's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Producer {
    /// One of another repository.
    Elsewhere,
    One(usize),
    /// Any of these, or none.
    Unsure(Vec<usize>),
    /// A `dependency` names this folder, which holds no unit.
    NoUnit(String),
}

#[derive(Clone, Debug)]
pub(crate) struct Link {
    pub(crate) read: Read,
    pub(crate) producer: Producer,
}

impl Producer {
    pub(crate) fn one(&self) -> Option<usize> {
        match self {
            Self::One(index) => Some(*index),
            _ => None,
        }
    }

    pub(crate) fn candidates(&self) -> &[usize] {
        match self {
            Self::One(index) => std::slice::from_ref(index),
            Self::Unsure(all) => all,
            Self::Elsewhere | Self::NoUnit(_) => &[],
        }
    }

    /// Of several environments of one root that fit, the reader's own is meant.
    pub(crate) fn among(
        fits: &[(usize, Fit)],
        is_in_its_environment: impl Fn(usize) -> bool,
    ) -> Self {
        let at_least = |least| {
            fits.iter()
                .filter(move |(_, it)| *it >= least)
                .map(|(it, _)| *it)
        };
        let own = || {
            at_least(Fit::Yes)
                .filter(|it| is_in_its_environment(*it))
                .exactly_one()
                .ok()
        };
        match at_least(Fit::Yes).exactly_one().ok().or_else(own) {
            Some(one) => Self::One(one),
            None if at_least(Fit::Maybe).next().is_none() => Self::Elsewhere,
            None => Self::Unsure(at_least(Fit::Maybe).collect()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_with_a_hole_is_never_certainly_another() {
        for (one, other, expected) in [
            ("a/b", "a/b", Fit::Yes),
            ("a/b", "a/c", Fit::No),
            ("?/vpc/?.tfstate", "prod/vpc/main.tfstate", Fit::Maybe),
            ("?/vpc/?.tfstate", "prod/db/main.tfstate", Fit::No),
            ("ab?ba", "aba", Fit::No),
            ("?/vpc", "prod/?", Fit::Maybe),
            ("?/vpc", "?/db", Fit::No),
            ("?", "?", Fit::Maybe),
        ] {
            let [one, other] = [one, other].map(|it| it.replace('?', HOLE));
            assert_eq!(
                [fit(&one, &other), fit(&other, &one)],
                [expected; 2],
                "{one:?} {other:?}"
            );
        }
    }
}
